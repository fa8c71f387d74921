set(CMAKE_CXX_VISIBILITY_PRESET hidden)

add_executable(
  zeleak_command
  zeleak/command_line.cpp
  zeleak/dead_ends.cpp
  zeleak/delivery.cpp
  zeleak/diff.cpp
  zeleak/for_library.cpp
  zeleak/interruption.cpp
  zeleak/job.cpp
  zeleak/ledgers.cpp
  zeleak/loaders.cpp
  zeleak/main.cpp
  zeleak/output_file.cpp
  zeleak/preparation.cpp
  zeleak/program_files.cpp
  zeleak/report.cpp
  zeleak/run.cpp
  zeleak/sampler.cpp
  zeleak/simulation.cpp
  zeleak/supervision.cpp
  zeleak/sweep.cpp
  zeleak/terminal.cpp
  zeleak/trials.cpp
  zeleak/untraced.cpp
  zeleak/watch.cpp)
target_link_libraries(zeleak_command PRIVATE zeleak_reports CLI11::CLI11)
add_executable(zeleak::command ALIAS zeleak_command)
set_target_properties(zeleak_command PROPERTIES OUTPUT_NAME zeleak EXPORT_NAME command
                      RUNTIME_OUTPUT_DIRECTORY "${ZELEAK_BIN_DIR}")
if(ZELEAK_PORTABLE)
  # The system's C++ library may be older than the compiler's.
  foreach(target zeleak_sim zeleak_command)
    target_link_options(${target} PRIVATE -static-libstdc++ -static-libgcc LINKER:--exclude-libs,ALL)
  endforeach()
endif()
# It is of no use without them.
add_dependencies(zeleak_command zeleak_preload zeleak_sim)

add_custom_command(
  OUTPUT zeleak.1
  COMMAND Python3::Interpreter "${CMAKE_CURRENT_SOURCE_DIR}/manual/man_page.py" $<TARGET_FILE:zeleak_command>
          "${CMAKE_CURRENT_SOURCE_DIR}/manual/zeleak.1.in" zeleak.1
  DEPENDS zeleak_command manual/man_page.py manual/zeleak.1.in
  VERBATIM)
add_custom_target(zeleak_man_page ALL DEPENDS zeleak.1)
