# Builds SYCL programs with Intel's compiler, where tools/test.sh has fetched it. For the tests, the examples and the
# benchmark; zeleak itself needs no SYCL.
set(ZELEAK_TOOLCHAINS "${PROJECT_SOURCE_DIR}/.toolchain" CACHE PATH "Where Intel's SYCL toolchains are")

# The compiler's own C library must not meet the system's headers, so it sees Level Zero's through a link.
file(MAKE_DIRECTORY "${PROJECT_BINARY_DIR}/sycl_include")
file(CREATE_LINK "${LEVEL_ZERO_INCLUDE_DIR}/level_zero" "${PROJECT_BINARY_DIR}/sycl_include/level_zero" SYMBOLIC)

# add_sycl_binary(VERSION OUTPUT SOURCE [FLAGS ...] [LIBRARIES other outputs])
function(add_sycl_binary version output source)
  set(toolchain "${ZELEAK_TOOLCHAINS}/sycl-${version}")
  if(NOT EXISTS "${toolchain}/bin/icpx" OR ZELEAK_SANITIZE)
    return()
  endif()
  cmake_parse_arguments(PARSE_ARGV 3 sycl "" "" "FLAGS;LIBRARIES")
  add_custom_command(
    OUTPUT "${output}"
    COMMAND "${CMAKE_COMMAND}" -E env --modify "PATH=path_list_prepend:${toolchain}/bin" icpx -fsycl -g -O1 -Wall -Wextra
            $<$<BOOL:${ZELEAK_WERROR}>:-Werror> -isystem "${PROJECT_BINARY_DIR}/sycl_include" "-I${PROJECT_SOURCE_DIR}/include"
            "${CMAKE_CURRENT_SOURCE_DIR}/${source}" -o "${output}" ${sycl_FLAGS} ${sycl_LIBRARIES} "-L${toolchain}/lib"
            "-Wl,-rpath,${toolchain}/lib:${CMAKE_CURRENT_BINARY_DIR}" -Wl,--as-needed -l:libze_loader.so.1
    DEPENDS "${source}" ${sycl_LIBRARIES}
    COMMAND_EXPAND_LISTS VERBATIM)
  add_custom_target("make_${output}" ALL DEPENDS "${output}")
  foreach(library IN LISTS sycl_LIBRARIES)
    add_dependencies("make_${output}" "make_${library}")
  endforeach()
endfunction()
