add_executable(unit_tests analysis_test.cpp growth_test.cpp ledger_test.cpp options_test.cpp)
target_link_libraries(unit_tests PRIVATE zeleak_reports GTest::gmock_main)
# The symbolizer's test reads this program's own lines.
target_compile_options(unit_tests PRIVATE -O0 -g)
gtest_discover_tests(unit_tests DISCOVERY_MODE PRE_TEST)
