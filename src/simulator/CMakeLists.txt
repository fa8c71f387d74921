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
  checks/kernel_accesses.cpp
  checks/kernel_faults.cpp
  checks/program.cpp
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
  schedule/streams.cpp)
# Their names for their own parts are those of other files too.
set_source_files_properties(checks/kernel_accesses.cpp core/registry.cpp cpu/opencl.cpp
                            PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
target_include_directories(zeleak_sim SYSTEM PRIVATE "${LEVEL_ZERO_INCLUDE_DIR}")
# The loader closes its drivers while destroy calls are still to come.
target_link_options(zeleak_sim PRIVATE LINKER:-z,nodelete)
target_link_libraries(zeleak_sim PRIVATE zeleak_spirv Threads::Threads ${CMAKE_DL_LIBS})
set_target_properties(zeleak_sim PROPERTIES LIBRARY_OUTPUT_DIRECTORY "${ZELEAK_LIB_DIR}/zeleak")
