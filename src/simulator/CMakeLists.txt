set(CMAKE_CXX_VISIBILITY_PRESET hidden)
find_path(SPIRV_INCLUDE_DIR spirv/unified1/spirv.hpp REQUIRED)

# Reading and rewriting modules, which the tests also do with no driver.
add_library(
  zeleak_spirv STATIC
  spirv/accesses.cpp
  spirv/builder.cpp
  spirv/calls.cpp
  spirv/debug_info.cpp
  spirv/interface.cpp
  spirv/module.cpp
  spirv/rewrite.cpp
  spirv/roots.cpp)
target_include_directories(zeleak_spirv PUBLIC ..)
target_include_directories(zeleak_spirv SYSTEM PUBLIC "${SPIRV_INCLUDE_DIR}")

add_library(
  zeleak_sim MODULE
  checks/host_accesses.cpp
  checks/host_operands.cpp
  checks/kernel_accesses.cpp
  checks/kernel_faults.cpp
  checks/missing_waits.cpp
  checks/missing_waits_of_host.cpp
  checks/page_guards.cpp
  checks/program.cpp
  checks/recorder.cpp
  checks/tracer.cpp
  checks/transfer.cpp
  core/notes.cpp
  core/registry.cpp
  cpu/cache.cpp
  cpu/opencl.cpp
  driver/captures.cpp
  driver/devices.cpp
  driver/driver.cpp
  driver/events.cpp
  driver/handles.cpp
  driver/images.cpp
  driver/kernels.cpp
  driver/lists.cpp
  driver/machine.cpp
  driver/memory.cpp
  driver/modules.cpp
  driver/sysman.cpp
  driver/tables.cpp
  driver/transfers.cpp
  driver/virtual_memory.cpp
  memory/arena.cpp
  memory/blocks.cpp
  memory/checked_memory.cpp
  memory/extents.cpp
  memory/pattern.cpp
  schedule/queues.cpp
  schedule/streams.cpp
  schedule/waits.cpp)
# Their names for their own parts are those of other files too.
set_source_files_properties(checks/kernel_accesses.cpp core/registry.cpp cpu/opencl.cpp
                            PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
target_include_directories(zeleak_sim SYSTEM PRIVATE "${LEVEL_ZERO_INCLUDE_DIR}")
# The loader closes its drivers while destroy calls are still to come.
target_link_options(zeleak_sim PRIVATE LINKER:-z,nodelete)
target_link_libraries(zeleak_sim PRIVATE zeleak_spirv Threads::Threads ${CMAKE_DL_LIBS})
set_target_properties(zeleak_sim PROPERTIES LIBRARY_OUTPUT_DIRECTORY "${ZELEAK_LIB_DIR}/zeleak")

# It is preloaded into every process of a job, so it needs the C library alone.
add_library(zeleak_system_calls MODULE system_calls/wrappers.cpp)
target_include_directories(zeleak_system_calls PRIVATE ..)
target_compile_options(zeleak_system_calls PRIVATE -fno-exceptions -fno-sanitize=all)
target_link_options(zeleak_system_calls PRIVATE -fno-sanitize=all LINKER:--as-needed)
target_link_libraries(zeleak_system_calls PRIVATE ${CMAKE_DL_LIBS})
set_target_properties(zeleak_system_calls PROPERTIES LIBRARY_OUTPUT_DIRECTORY "${ZELEAK_LIB_DIR}/zeleak")
add_dependencies(zeleak_sim zeleak_system_calls)
