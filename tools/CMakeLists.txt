set(CMAKE_CXX_VISIBILITY_PRESET hidden)

add_library(zeleak_sim MODULE sim/commands.cpp sim/devices.cpp sim/handles.cpp sim/memory.cpp sim/modules.cpp
                              sim/registry.cpp sim/tables.cpp)
target_include_directories(zeleak_sim SYSTEM PRIVATE "${LEVEL_ZERO_INCLUDE_DIR}")
# The loader closes its drivers while destroy calls are still to come.
target_link_options(zeleak_sim PRIVATE LINKER:-z,nodelete)
set_target_properties(zeleak_sim PROPERTIES LIBRARY_OUTPUT_DIRECTORY "${ZELEAK_LIB_DIR}/zeleak")
