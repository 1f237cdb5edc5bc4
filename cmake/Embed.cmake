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
    list(TRANSFORM files REPLACE ".+" "#embed \"\\0\" suffix(,)\n")
    list(JOIN files "" directives)
    cmake_path(GET path FILENAME name)
    string(REGEX REPLACE "\\.sql$" "" name ${name})
    string(MAKE_C_IDENTIFIER ${prefix}_${name} symbol)
    string(APPEND declarations "extern const char ${symbol}[];\n")
    string(APPEND definitions "const char ${symbol}[] = {\n${directives}0};\n")
  endforeach()

  set(stem ${CMAKE_BINARY_DIR}/generated/embedded/${prefix})
  file(CONFIGURE OUTPUT ${stem}.h CONTENT "#pragma once\n${declarations}")
  file(CONFIGURE OUTPUT ${stem}.c CONTENT "#include \"${prefix}.h\"\n${definitions}")
  # UTF-8 has bytes above 127, which change sign in a char.
  set_source_files_properties(${stem}.c PROPERTIES COMPILE_OPTIONS -Wno-conversion)
  target_sources(${target} PRIVATE ${stem}.c)
  target_include_directories(${target} SYSTEM PUBLIC ${CMAKE_BINARY_DIR}/generated)
endfunction()
