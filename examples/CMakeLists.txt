# The manual shows what these print, and tests/process/test_manual.py holds it to that.
add_compile_options(-O0 -g)
foreach(name arena leak double_destroy error_path server unit_tests)
  add_executable(example_${name} ${name}.cpp)
  set_target_properties(example_${name} PROPERTIES OUTPUT_NAME ${name})
  target_include_directories(example_${name} SYSTEM PRIVATE "${LEVEL_ZERO_INCLUDE_DIR}")
  target_link_libraries(example_${name} PRIVATE zeleak::zeleak "${ZE_LOADER}")
endforeach()
target_link_libraries(example_unit_tests PRIVATE GTest::gtest)

configure_file(train.py train.py COPYONLY)

add_sycl_binary(2025 sycl_leak sycl_leak.cpp)
add_sycl_binary(2025 sycl_events sycl_events.cpp)
add_sycl_binary(2025 sycl_overrun sycl_overrun.cpp)
add_sycl_binary(2025 sycl_careful sycl_careful.cpp)
add_sycl_binary(2025 sycl_blur sycl_blur.cpp)
add_sycl_binary(2025 sycl_histogram sycl_histogram.cpp)
