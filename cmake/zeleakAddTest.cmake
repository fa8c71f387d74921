# zeleak_add_test(NAME name COMMAND program args... [OPTIONS zeleak options...] [WORKING_DIRECTORY dir])
#
# As add_test, with the command run under `zeleak run`. The program may be an executable target.
function(zeleak_add_test)
  cmake_parse_arguments(PARSE_ARGV 0 test "" "NAME;WORKING_DIRECTORY" "COMMAND;OPTIONS")
  if(NOT DEFINED test_NAME OR NOT DEFINED test_COMMAND OR DEFINED test_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "usage: zeleak_add_test(NAME name COMMAND program args... [OPTIONS zeleak options...] "
                        "[WORKING_DIRECTORY dir])")
  endif()
  if(NOT DEFINED test_WORKING_DIRECTORY)
    set(test_WORKING_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")
  endif()

  # Each word goes in brackets, since expanding a list would drop the empty ones. A target may be defined later.
  set(words "")
  foreach(word IN LISTS test_COMMAND)
    if(words STREQUAL "" AND word MATCHES "^[A-Za-z0-9_.:+-]+$")
      set(word "$<$<TARGET_EXISTS:${word}>:$<TARGET_FILE:${word}>>$<$<NOT:$<TARGET_EXISTS:${word}>>:${word}>")
    endif()
    string(APPEND words " [==[${word}]==]")
  endforeach()
  cmake_language(EVAL CODE "
    add_test(NAME \"\${test_NAME}\" WORKING_DIRECTORY \"\${test_WORKING_DIRECTORY}\"
             COMMAND zeleak::command run \${test_OPTIONS} -- ${words})")
endfunction()
