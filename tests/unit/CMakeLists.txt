# The functions that this build's Level Zero headers declare.
set(declared "")
foreach(header ze_api.h zet_api.h layers/zel_tracing_api.h layers/zel_tracing_register_cb.h)
  file(STRINGS "${LEVEL_ZERO_INCLUDE_DIR}/level_zero/${header}" names REGEX "^ze[A-Za-z0-9_]+\\($")
  list(TRANSFORM names REPLACE "(.+)\\(" "DECLARED(\\1)\n")
  string(APPEND declared ${names})
endforeach()
file(CONFIGURE OUTPUT declared.def CONTENT "${declared}")

add_executable(
  core_tests
  analysis_test.cpp block_map_test.cpp catalogue_test.cpp errors_test.cpp growth_test.cpp history_test.cpp
  in_flight_test.cpp known_libraries_test.cpp lanes_test.cpp largest_sites_test.cpp
  ledger_test.cpp lifetime_test.cpp memory_test.cpp options_test.cpp ownership_test.cpp
  row_test.cpp rules_test.cpp simulator_test.cpp sycl_test.cpp trends_test.cpp
  ../../src/simulator/memory/arena.cpp ../../src/simulator/memory/pattern.cpp)
target_include_directories(core_tests SYSTEM PRIVATE "${LEVEL_ZERO_INCLUDE_DIR}" "${CMAKE_CURRENT_BINARY_DIR}")
target_link_libraries(core_tests PRIVATE zeleak_reports zeleak_tracking GTest::gmock_main)
# The symbolizer's test reads this program's own lines.
target_compile_options(core_tests PRIVATE -O0 -g)
gtest_discover_tests(core_tests DISCOVERY_MODE PRE_TEST)
