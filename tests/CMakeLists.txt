pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)

file(GLOB support_sources CONFIGURE_DEPENDS unit/support/*.c)
add_library(test_support STATIC ${support_sources})
target_include_directories(test_support PUBLIC unit)
target_link_libraries(test_support PUBLIC outboxd_lib PkgConfig::CMOCKA)
target_compile_definitions(test_support PUBLIC OUTBOXD_SOURCE_DIR="${PROJECT_SOURCE_DIR}")

# unit/base/text_test.c becomes the program and the test base_text_test.
file(GLOB_RECURSE unit_tests CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/unit unit/*_test.c)
foreach(source ${unit_tests})
  string(REGEX REPLACE "\\.c$" "" name ${source})
  string(MAKE_C_IDENTIFIER ${name} name)
  add_executable(${name} unit/${source})
  target_link_libraries(${name} PRIVATE test_support)
  add_test(NAME ${name} COMMAND ${name})
  set_tests_properties(${name} PROPERTIES TIMEOUT 120)
endforeach()

add_subdirectory(bench)
