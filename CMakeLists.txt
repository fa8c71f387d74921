cmake_minimum_required(VERSION 3.25)
project(zeleak VERSION 0.3.0 DESCRIPTION "A leak tracer and memory checker for oneAPI Level Zero" LANGUAGES C CXX)

if(NOT CMAKE_SYSTEM_NAME STREQUAL "Linux" OR NOT CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  message(FATAL_ERROR "zeleak needs Linux on x86-64: its entry points are written for that calling convention")
endif()

option(ZELEAK_WERROR "Treat warnings as errors" OFF)
option(ZELEAK_INSTALL "Add the install rules and the packages" ${PROJECT_IS_TOP_LEVEL})
option(ZELEAK_PORTABLE "Link in or bundle all libraries but glibc, as tools/tarball.sh does" OFF)
set(ZELEAK_LOADER "" CACHE PATH "A Level Zero loader to bundle for simulated runs, as tools/setup.sh fetches it")
set(ZELEAK_SANITIZE "" CACHE STRING "Sanitizers to build with, such as thread or address,undefined")
if(PROJECT_IS_TOP_LEVEL)
  option(BUILD_TESTING "Build the tests, the examples and the benchmark" ON)
  if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "" FORCE)
  endif()
  set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
endif()

# Each target is compiled as one file. Otherwise most of a build's time goes into reading the same headers again.
option(ZELEAK_UNITY "Make a unity build" ON)
set(CMAKE_UNITY_BUILD ${ZELEAK_UNITY})
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
add_compile_options(-Wall -Wextra -Wconversion -Wshadow -Wno-missing-field-initializers
                    $<$<BOOL:${ZELEAK_WERROR}>:-Werror>)
# A project that fetches zeleak and names no build type still wants a fast tracer.
add_compile_options($<$<CONFIG:>:-O2>)
if(ZELEAK_SANITIZE)
  # Calls are forwarded as words, by the ABI, and not through pointers of their own type.
  add_compile_options(-fsanitize=${ZELEAK_SANITIZE} -fno-sanitize-recover=all
                      $<$<CXX_COMPILER_ID:Clang>:-fno-sanitize=function>)
  add_link_options(-fsanitize=${ZELEAK_SANITIZE})
endif()

# The library, the command and the simulator find each other by these relative places, built or installed.
# The empty generator expression keeps a multi-configuration generator from adding a folder.
set(ZELEAK_BIN_DIR "${PROJECT_BINARY_DIR}/bin$<0:>")
set(ZELEAK_LIB_DIR "${PROJECT_BINARY_DIR}/lib$<0:>")

find_package(Python3 3.10 REQUIRED COMPONENTS Interpreter)
find_package(Threads REQUIRED)
find_package(fmt REQUIRED)
find_package(spdlog REQUIRED)
find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)
find_path(LEVEL_ZERO_INCLUDE_DIR level_zero/ze_api.h REQUIRED)
find_library(LIBDW dw REQUIRED)
find_library(LIBELF elf REQUIRED)

# What other projects link: the public headers, and nothing to run.
add_library(zeleak INTERFACE)
add_library(zeleak::zeleak ALIAS zeleak)
target_include_directories(zeleak INTERFACE "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>" $<INSTALL_INTERFACE:include>)

add_subdirectory(src)
add_subdirectory(src/simulator)
add_subdirectory(tools)
if(ZELEAK_LOADER)
  # As plain files, since a wheel holds no links.
  foreach(part loader tracing_layer validation_layer)
    configure_file("${ZELEAK_LOADER}/lib/libze_${part}.so.1" "lib/zeleak/loader/libze_${part}.so.1" COPYONLY)
  endforeach()
endif()
include(cmake/zeleakAddTest.cmake)
if(ZELEAK_INSTALL)
  include(cmake/install.cmake)
endif()

if(PROJECT_IS_TOP_LEVEL AND BUILD_TESTING)
  enable_testing()
  find_package(GTest REQUIRED)
  include(GoogleTest)
  find_library(ZE_LOADER ze_loader REQUIRED)
  include(cmake/sycl.cmake)
  add_subdirectory(examples)
  add_subdirectory(tools/bench)
  add_subdirectory(tests)
endif()
