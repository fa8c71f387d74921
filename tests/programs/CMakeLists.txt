# The programs that the whole-process tests trace. They have the same flags in every build type, since the tests
# expect what inlining and tail calls do to their stacks.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")
add_compile_options(-O2 -g)
link_libraries(zeleak::zeleak)
include_directories(SYSTEM "${LEVEL_ZERO_INCLUDE_DIR}")

add_library(scenario OBJECT scenario.cpp)
add_executable(scenarios error_paths.cpp hosts.cpp leaks.cpp lifetime.cpp load.cpp npu.cpp processes.cpp work.cpp)
target_link_libraries(scenarios PRIVATE scenario "${ZE_LOADER}")
add_executable(opener opener.cpp)
target_link_libraries(opener PRIVATE scenario)

add_library(npu_driver MODULE npu_driver.cpp)
target_link_libraries(npu_driver PRIVATE -Wl,--no-as-needed $<TARGET_FILE:zeleak_sim>)
target_link_options(npu_driver PRIVATE LINKER:-z,nodelete)
add_dependencies(npu_driver zeleak_sim)

add_library(interposer MODULE interposer.cpp)
foreach(name plugin other_plugin)
  add_library(${name} SHARED plugin.cpp)
  target_link_libraries(${name} PRIVATE "${ZE_LOADER}")
  # A library with a unique symbol is never unloaded.
  target_compile_options(${name} PRIVATE -fvisibility-inlines-hidden $<$<CXX_COMPILER_ID:GNU>:-fno-gnu-unique>)
endforeach()
add_executable(with_global with_global.cpp)
target_link_libraries(with_global PRIVATE plugin)

foreach(name first_version later_version)
  add_executable(${name} rebuilt.cpp)
  target_link_libraries(${name} PRIVATE "${ZE_LOADER}")
endforeach()
target_compile_options(first_version PRIVATE -O0)
target_compile_definitions(later_version PRIVATE LATER_VERSION)

add_executable(marks marks.c)
set_target_properties(marks PROPERTIES POSITION_INDEPENDENT_CODE OFF C_STANDARD 99 C_EXTENSIONS OFF)
target_link_options(marks PRIVATE -no-pie)
target_link_libraries(marks PRIVATE "${ZE_LOADER}")

set(MPI_EXECUTABLE_SUFFIX .mpich)
set(MPI_CXX_SKIP_MPICXX ON)
find_package(MPI COMPONENTS CXX)
if(MPI_FOUND)
  add_executable(ranks ranks.cpp)
  target_link_libraries(ranks PRIVATE MPI::MPI_CXX "${ZE_LOADER}")
endif()

if(NOT ZELEAK_SANITIZE)
  add_executable(with_asan leaks.cpp processes.cpp)
  target_compile_options(with_asan PRIVATE -O0 -fsanitize=address)
  target_link_libraries(with_asan PRIVATE scenario -fsanitize=address "${ZE_LOADER}")
endif()

add_executable(own_runtime own_runtime.cpp)
target_link_libraries(own_runtime PRIVATE spdlog::spdlog "${ZE_LOADER}" -static-libgcc)

foreach(version 2025 2024)
  add_sycl_binary(${version} libglobal_cache_${version}.so sycl/global_cache.cpp FLAGS -shared -fPIC)
  add_sycl_binary(${version} sycl_${version} sycl/programs.cpp LIBRARIES libglobal_cache_${version}.so)
endforeach()
set(linking -fsycl-allow-device-image-dependencies)
add_sycl_binary(2025 liblinked.so sycl/linked.cpp FLAGS -shared -fPIC ${linking})
add_sycl_binary(2025 results sycl/results.cpp LIBRARIES liblinked.so FLAGS ${linking} -std=c++20 -fp-model=precise
                -fsycl-device-code-split=per_kernel -Wno-deprecated-declarations)
