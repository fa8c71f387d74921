set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")
add_compile_options(-O2 -g -fomit-frame-pointer)
include_directories(SYSTEM "${LEVEL_ZERO_INCLUDE_DIR}")

add_executable(workload workload.cpp)
target_compile_options(workload PRIVATE -fno-optimize-sibling-calls)
target_link_libraries(workload PRIVATE zeleak::zeleak "${ZE_LOADER}")

add_library(free_driver MODULE free_driver.cpp)
target_link_libraries(free_driver PRIVATE -Wl,--no-as-needed $<TARGET_FILE:zeleak_sim>)
add_dependencies(free_driver zeleak_sim)

add_library(small_library MODULE small_library.cpp)
target_link_libraries(small_library PRIVATE "${ZE_LOADER}")

add_library(empty_dispatcher MODULE empty_dispatcher.cpp)

find_library(LIBUNWIND unwind REQUIRED)
add_library(unwind_peer MODULE unwind_peer.cpp)
target_link_libraries(unwind_peer PRIVATE "${LIBUNWIND}")

add_sycl_binary(2025 sycl_loop sycl_loop.cpp FLAGS -O2)
add_sycl_binary(2025 sycl_kernels sycl_kernels.cpp FLAGS -std=c++20 -O2)
add_sycl_binary(2025 sycl_kernels_asan sycl_kernels.cpp FLAGS -std=c++20 -O2 -Xarch_device -fsanitize=address)
add_sycl_binary(2025 sycl_queues sycl_queues.cpp FLAGS -std=c++20 -O2)
add_sycl_binary(2025 sycl_application sycl_application.cpp FLAGS -std=c++20 -O2)
