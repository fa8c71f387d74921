add_executable(core_tests analysis_test.cpp growth_test.cpp ledger_test.cpp options_test.cpp)
target_link_libraries(core_tests PRIVATE zeleak_reports GTest::gmock_main)
# The symbolizer's test reads this program's own lines.
target_compile_options(core_tests PRIVATE -O0 -g)
gtest_discover_tests(core_tests DISCOVERY_MODE PRE_TEST)
