include("${CMAKE_CURRENT_LIST_DIR}/zeleakTargets.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/zeleakAddTest.cmake")
