cmake_minimum_required(VERSION 3.25)
project(consumer CXX)

if(ZELEAK_URL)
  include(FetchContent)
  FetchContent_Declare(zeleak GIT_REPOSITORY "${ZELEAK_URL}" GIT_TAG main)
  FetchContent_MakeAvailable(zeleak)
else()
  find_package(zeleak 0.1 REQUIRED)
endif()

enable_testing()
zeleak_add_test(NAME clean COMMAND app "" "a;b c" OPTIONS --simulate)
zeleak_add_test(NAME leaks COMMAND app OPTIONS --simulate)
zeleak_add_test(NAME suppressed COMMAND app OPTIONS --simulate --suppressions=app.supp
                WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}")
zeleak_add_test(NAME idle COMMAND true)

add_executable(app app.cpp)
target_link_libraries(app PRIVATE zeleak::zeleak ze_loader)
