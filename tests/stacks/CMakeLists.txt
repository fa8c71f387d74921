# The differential test of the stack cache. Its frames must have their shapes in every build type.
add_compile_options(-O2 -g -fomit-frame-pointer)

add_library(stack_checker OBJECT checker.cpp)
target_link_libraries(stack_checker PUBLIC zeleak_core)

foreach(bytes 1024 2048)
  add_library(frame_of_${bytes} MODULE reloaded.cpp)
  target_compile_definitions(frame_of_${bytes} PRIVATE FRAME_BYTES=${bytes})
endforeach()

add_executable(stack_tests call_graph.cpp stack_test.cpp)
target_link_libraries(stack_tests PRIVATE stack_checker GTest::gtest_main)
target_compile_definitions(stack_tests PRIVATE SMALL_FRAME="$<TARGET_FILE:frame_of_1024>"
                                               LARGE_FRAME="$<TARGET_FILE:frame_of_2048>")
add_dependencies(stack_tests frame_of_1024 frame_of_2048)
gtest_discover_tests(stack_tests DISCOVERY_MODE PRE_TEST)

add_library(check_every_new MODULE check_every_new.cpp)
target_link_libraries(check_every_new PRIVATE stack_checker)
