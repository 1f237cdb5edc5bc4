# embed(TARGET PREFIX PATH...) compiles text files into TARGET.
#
# "embedded/PREFIX.h" then declares a NUL-terminated PREFIX_NAME for each path, NAME being its file
# name without ".sql" and with "_" for other punctuation. A directory stands for its files, joined
# in name order.
function(embed target prefix)
  set(declarations "")
  set(definitions "")
  foreach(path ${ARGN})
    set(files ${path})
    if(IS_DIRECTORY ${path})
      file(GLOB files CONFIGURE_DEPENDS ${path}/*)
    endif()
    set(hex "")
    foreach(file ${files})
      file(READ ${file} part HEX)
      string(APPEND hex "${part}")
    endforeach()
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${files})
    string(REGEX REPLACE "(..)" "'\\\\x\\1'," bytes "${hex}")
    get_filename_component(name ${path} NAME)
    string(REGEX REPLACE "\\.sql$" "" name ${name})
    string(MAKE_C_IDENTIFIER ${prefix}_${name} symbol)
    string(APPEND declarations "extern const char ${symbol}[];\n")
    string(APPEND definitions "const char ${symbol}[] = {${bytes}0};\n")
  endforeach()

  set(stem ${CMAKE_BINARY_DIR}/generated/embedded/${prefix})
  file(CONFIGURE OUTPUT ${stem}.h CONTENT "#pragma once\n${declarations}")
  file(CONFIGURE OUTPUT ${stem}.c CONTENT "#include \"${prefix}.h\"\n${definitions}")
  target_sources(${target} PRIVATE ${stem}.c)
  target_include_directories(${target} SYSTEM PUBLIC ${CMAKE_BINARY_DIR}/generated)
endfunction()
