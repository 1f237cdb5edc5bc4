cmake_minimum_required(VERSION 4.4)
project(outboxd VERSION 0.1.0 LANGUAGES C)
if(NOT CMAKE_C_COMPILER_ID STREQUAL "GNU" OR CMAKE_C_COMPILER_VERSION VERSION_LESS 16)
  message(FATAL_ERROR "outboxd needs GCC 16 or newer, and ${CMAKE_C_COMPILER} is "
          "${CMAKE_C_COMPILER_ID} ${CMAKE_C_COMPILER_VERSION}. Set CC, and use a new build directory.")
endif()

option(OUTBOXD_TESTS "Build the tests (needs cmocka)" OFF)
set(OUTBOXD_SANITIZE "" CACHE STRING "Sanitizers, as for -fsanitize=")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_C_STANDARD 23)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

add_compile_definitions(_GNU_SOURCE OUTBOXD_VERSION="${PROJECT_VERSION}")
# -UNDEBUG: a broken invariant must stop a release build too.
add_compile_options(-UNDEBUG -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wformat=2
                    -Wmissing-prototypes -Wwrite-strings -Wvla)
if(OUTBOXD_SANITIZE)
  add_compile_options(-fsanitize=${OUTBOXD_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${OUTBOXD_SANITIZE})
elseif(NOT CMAKE_BUILD_TYPE STREQUAL "Debug")
  # Its checks need optimization, and would hide faults from the sanitizers.
  add_compile_options(-fhardened)
  add_link_options(-fhardened)
endif()

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(LIBRARIES REQUIRED IMPORTED_TARGET libpq>=14 libcurl>=7.87 yaml-0.1 libevent_core
                  libevent_extra libevent_pthreads jansson libnghttp2 libcrypto libssl libsystemd)

include(cmake/Embed.cmake)

file(GLOB_RECURSE library_sources CONFIGURE_DEPENDS lib/*.c)
add_library(outboxd_lib STATIC ${library_sources})
target_include_directories(outboxd_lib PUBLIC lib)
target_link_libraries(outboxd_lib PUBLIC PkgConfig::LIBRARIES Threads::Threads ${CMAKE_DL_LIBS} m)
file(GLOB_RECURSE queries CONFIGURE_DEPENDS lib/store/sql/queries/*.sql)
file(GLOB migrations CONFIGURE_DEPENDS LIST_DIRECTORIES true lib/store/sql/migrations/*)
embed(outboxd_lib sql ${queries})
embed(outboxd_lib migration ${migrations})

file(GLOB_RECURSE daemon_sources CONFIGURE_DEPENDS daemon/*.c)
add_executable(outboxd ${daemon_sources})
target_include_directories(outboxd PRIVATE daemon)
target_link_libraries(outboxd PRIVATE outboxd_lib)
file(GLOB dashboard CONFIGURE_DEPENDS daemon/admin/web/*)
embed(outboxd web ${dashboard})

include(cmake/Install.cmake)

if(OUTBOXD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
