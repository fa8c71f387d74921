set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
add_compile_options(-ffunction-sections -fdata-sections)
# Keeps std::locale out of the library, where every process would pay for relocating its facets.
add_compile_definitions("FMT_STATIC_THOUSANDS_SEPARATOR=','")

# What the library and the command share.
add_library(
  zeleak_core STATIC
  api/balance_table.cpp
  api/catalogue.cpp
  api/commands.cpp
  api/rows.cpp
  ledger/memory_uses.cpp
  ledger/read/block_reader.cpp
  ledger/read/memory_reader.cpp
  ledger/read/relations.cpp
  ledger/read/scan.cpp
  ledger/read/snapshot.cpp
  ledger/write/journal.cpp
  ledger/write/names.cpp
  ledger/write/objects.cpp
  ledger/write/region.cpp
  linker/blind_spots.cpp
  linker/definitions.cpp
  linker/elf_symbols.cpp
  linker/loaded_objects.cpp
  linker/sycl_runtime.cpp
  options/file_pattern.cpp
  options/options.cpp
  options/rules.cpp
  options/settings.cpp
  options/size.cpp
  os/descriptor.cpp
  os/process.cpp
  ownership/ownership.cpp
  ownership/rules.cpp
  stack/frame_rule.cpp
  stack/interpreter.cpp
  stack/label.cpp
  stack/module_list.cpp
  stack/python_stacks.cpp
  stack/stack_cache.cpp
  stack/thread_stacks.cpp
  stack/unwind.cpp)
set_source_files_properties(linker/elf_symbols.cpp PROPERTIES COMPILE_OPTIONS -fno-builtin)
# Its short words would shadow other files' variables.
set_source_files_properties(api/rows.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
target_include_directories(zeleak_core PUBLIC .)
# Before glibc 2.34, threads and dlsym are libraries of their own.
target_link_libraries(zeleak_core PRIVATE fmt::fmt-header-only PUBLIC Threads::Threads ${CMAKE_DL_LIBS})
target_compile_definitions(zeleak_core PUBLIC ZELEAK_VERSION="${PROJECT_VERSION}")

# The rules of ownership and of errors.
add_library(
  zeleak_tracking STATIC
  tracking/checks/command_lists.cpp
  tracking/checks/command_order.cpp
  tracking/checks/faults.cpp
  tracking/checks/in_flight.cpp
  tracking/checks/level_zero_commands.cpp
  tracking/checks/pointers.cpp
  tracking/checks/sycl_commands.cpp
  tracking/checks/sycl_launches.cpp
  tracking/core/captures.cpp
  tracking/core/devices.cpp
  tracking/core/errors.cpp
  tracking/core/ledger_writer.cpp
  tracking/core/ranges.cpp
  tracking/core/thread_label.cpp
  tracking/level_zero/discovery.cpp
  tracking/level_zero/fast_path.cpp
  tracking/level_zero/injection.cpp
  tracking/level_zero/lifetime.cpp
  tracking/level_zero/slow_path.cpp
  tracking/pools/block_map.cpp
  tracking/pools/blocks.cpp
  tracking/python/holders.cpp
  tracking/sycl/objects.cpp
  tracking/usage/failed_allocations.cpp
  tracking/usage/largest_sites.cpp
  tracking/usage/peaks.cpp
  tracking/usage/trends.cpp)
target_link_libraries(zeleak_tracking PUBLIC zeleak_core PRIVATE fmt::fmt-header-only)

add_library(
  zeleak_preload SHARED
  linker/hooks.cpp
  preload/entry/dispatch.cpp
  preload/entry/interception.cpp
  preload/entry/life_cycle.cpp
  preload/entry/lookups.cpp
  preload/entry/npu_tables.cpp
  preload/entry/pool_calls.cpp
  preload/entry/python_api.cpp
  preload/entry/routes.cpp
  preload/entry/simulator.cpp
  preload/entry/user_api.cpp
  preload/entry/xpti.cpp
  preload/exit/bare_report.cpp
  preload/exit/crash_guard.cpp
  preload/exit/error_log.cpp
  preload/exit/reporter.cpp
  preload/exit/reporting.cpp
  preload/process/log.cpp
  preload/process/process.cpp
  preload/process/startup.cpp
  preload/process/thread.cpp)
set_source_files_properties(preload/entry/dispatch.cpp PROPERTIES COMPILE_OPTIONS -fno-exceptions)
# spdlog's own CMake target would bring in libfmt.so, and the library may depend on libc alone.
target_include_directories(zeleak_preload SYSTEM
                           PRIVATE $<TARGET_PROPERTY:spdlog::spdlog_header_only,INTERFACE_INCLUDE_DIRECTORIES>)
target_compile_definitions(zeleak_preload PRIVATE SPDLOG_FMT_EXTERNAL SPDLOG_NO_THREAD_ID SPDLOG_NO_TLS)
target_link_libraries(zeleak_preload PRIVATE zeleak_tracking fmt::fmt-header-only)
target_link_options(
  zeleak_preload PRIVATE "LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/preload/entry/exports.map"
  LINKER:--gc-sections,--as-needed,-z,nodelete,-Bsymbolic
  # For start-up: two segments to map and not four, and no call of the empty _fini in a page of its own.
  LINKER:-z,noseparate-code,-fini,none)
if(NOT ZELEAK_SANITIZE)
  target_link_options(zeleak_preload PRIVATE -static-libstdc++ -static-libgcc)
endif()
set_target_properties(zeleak_preload PROPERTIES OUTPUT_NAME zeleak LIBRARY_OUTPUT_DIRECTORY "${ZELEAK_LIB_DIR}"
                      LINK_DEPENDS "${CMAKE_CURRENT_SOURCE_DIR}/preload/entry/exports.map")

# The page's files become one, with @DATA@ left for the report.
set(page_scripts common.js timeline.js flame.js findings.js worst.js main.js)
list(TRANSFORM page_scripts PREPEND report/page/)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS report/page/page.html report/page/page.css ${page_scripts})
foreach(file IN LISTS page_scripts)
  file(READ "${file}" text)
  string(APPEND SCRIPT "${text}")
endforeach()
file(READ report/page/page.css STYLE)
file(READ report/page/page.html page)
string(REPLACE "@STYLE@" "${STYLE}" page "${page}")
string(REPLACE "@SCRIPT@" "${SCRIPT}" page "${page}")
file(CONFIGURE OUTPUT "generated/page.html.inc" CONTENT "R\"page(@page@)page\"\n" @ONLY)

# The built-in rules are part of the command, so that no verdict depends on a file that may be missing.
set(default_rules "${PROJECT_SOURCE_DIR}/share/zeleak/default.supp")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${default_rules}")
file(READ "${default_rules}" rules)
file(CONFIGURE OUTPUT "generated/default.supp.inc" CONTENT "R\"rules(@rules@)rules\"\n" @ONLY)

# Everything that runs outside the program.
add_library(
  zeleak_reports STATIC
  analysis/comparison.cpp
  analysis/coverage.cpp
  analysis/errors.cpp
  analysis/findings.cpp
  analysis/from_snapshot.cpp
  analysis/gate.cpp
  analysis/growth.cpp
  analysis/history.cpp
  analysis/known_libraries.cpp
  analysis/leftovers.cpp
  analysis/memory.cpp
  analysis/merger.cpp
  analysis/rule_index.cpp
  analysis/sites.cpp
  analysis/suppressions.cpp
  analysis/words.cpp
  os/unicode.cpp
  ownership/callers.cpp
  report/access_phrases.cpp
  report/crash_phrases.cpp
  report/folded.cpp
  report/hints.cpp
  report/html.cpp
  report/json_reader.cpp
  report/json_writer.cpp
  report/junit.cpp
  report/live_view.cpp
  report/memory_phrases.cpp
  report/phrases.cpp
  report/python_answer.cpp
  report/rankings.cpp
  report/sarif.cpp
  report/suppressions_file.cpp
  report/text.cpp
  symbols/debug_info.cpp
  symbols/dwarf_unit.cpp
  symbols/libraries.cpp
  symbols/names.cpp
  symbols/python_frames.cpp
  symbols/shared_text.cpp
  symbols/source_lines.cpp
  symbols/symbolizer.cpp)
target_include_directories(zeleak_reports PRIVATE "${CMAKE_CURRENT_BINARY_DIR}/generated")
target_link_libraries(zeleak_reports PUBLIC zeleak_core $<IF:$<BOOL:${ZELEAK_PORTABLE}>,fmt::fmt-header-only,fmt::fmt>
                      PRIVATE nlohmann_json::nlohmann_json "${LIBDW}" "${LIBELF}")
