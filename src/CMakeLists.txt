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
  ledger/block_reader.cpp
  ledger/census.cpp
  ledger/journal.cpp
  ledger/names.cpp
  ledger/objects.cpp
  ledger/region.cpp
  ledger/snapshot.cpp
  options/file_pattern.cpp
  options/options.cpp
  options/rules.cpp
  options/settings.cpp
  os/descriptor.cpp
  os/process.cpp
  stack/frame_rule.cpp
  stack/loaded_objects.cpp
  stack/module_list.cpp
  stack/stack_cache.cpp
  stack/unwind.cpp)
# Its short words would shadow other files' variables.
set_source_files_properties(api/catalogue.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
target_include_directories(zeleak_core PUBLIC .)
# Before glibc 2.34, threads and dlsym are libraries of their own.
target_link_libraries(zeleak_core PRIVATE fmt::fmt-header-only PUBLIC Threads::Threads ${CMAKE_DL_LIBS})
target_compile_definitions(zeleak_core PUBLIC ZELEAK_VERSION="${PROJECT_VERSION}")

add_library(
  zeleak_preload SHARED
  preload/bare_report.cpp
  preload/blind_spots.cpp
  preload/captures.cpp
  preload/definitions.cpp
  preload/devices.cpp
  preload/discovery.cpp
  preload/dispatch.cpp
  preload/elf_symbols.cpp
  preload/faults.cpp
  preload/injection.cpp
  preload/interception.cpp
  preload/lifetime.cpp
  preload/linker_hooks.cpp
  preload/log.cpp
  preload/ranges.cpp
  preload/recorder.cpp
  preload/reporter.cpp
  preload/reporting.cpp
  preload/routes.cpp
  preload/shortcuts.cpp
  preload/startup.cpp
  preload/thread.cpp
  preload/tracer.cpp
  preload/user_api.cpp)
set_source_files_properties(preload/dispatch.cpp PROPERTIES COMPILE_OPTIONS -fno-exceptions)
set_source_files_properties(preload/elf_symbols.cpp PROPERTIES COMPILE_OPTIONS -fno-builtin)
# spdlog's own CMake target would bring in libfmt.so, and the library may depend on libc alone.
target_include_directories(zeleak_preload SYSTEM
                           PRIVATE $<TARGET_PROPERTY:spdlog::spdlog_header_only,INTERFACE_INCLUDE_DIRECTORIES>)
target_compile_definitions(zeleak_preload PRIVATE SPDLOG_FMT_EXTERNAL SPDLOG_NO_THREAD_ID SPDLOG_NO_TLS)
target_link_libraries(zeleak_preload PRIVATE zeleak_core fmt::fmt-header-only)
target_link_options(
  zeleak_preload PRIVATE "LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/preload/exports.map"
  LINKER:--gc-sections,--as-needed,-z,nodelete,-Bsymbolic)
if(NOT ZELEAK_SANITIZE)
  target_link_options(zeleak_preload PRIVATE -static-libstdc++ -static-libgcc)
endif()
set_target_properties(zeleak_preload PROPERTIES OUTPUT_NAME zeleak LIBRARY_OUTPUT_DIRECTORY "${ZELEAK_LIB_DIR}"
                      LINK_DEPENDS "${CMAKE_CURRENT_SOURCE_DIR}/preload/exports.map")

set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS report/page.html)
file(READ report/page.html page)
file(CONFIGURE OUTPUT "generated/page.html.inc" CONTENT "R\"page(@page@)page\"\n" @ONLY)

# Everything that runs outside the program.
add_library(
  zeleak_reports STATIC
  analysis/comparison.cpp
  analysis/debug_info.cpp
  analysis/dwarf_unit.cpp
  analysis/from_snapshot.cpp
  analysis/gate.cpp
  analysis/growth.cpp
  analysis/merger.cpp
  analysis/names.cpp
  analysis/rule_index.cpp
  analysis/sites.cpp
  analysis/suppressions.cpp
  analysis/symbolizer.cpp
  analysis/unicode.cpp
  report/folded.cpp
  report/html.cpp
  report/json_reader.cpp
  report/json_writer.cpp
  report/junit.cpp
  report/live_view.cpp
  report/phrases.cpp
  report/rankings.cpp
  report/sarif.cpp
  report/suppressions_file.cpp
  report/text.cpp)
target_include_directories(zeleak_reports PRIVATE "${CMAKE_CURRENT_BINARY_DIR}/generated")
target_link_libraries(zeleak_reports PUBLIC zeleak_core $<IF:$<BOOL:${ZELEAK_PORTABLE}>,fmt::fmt-header-only,fmt::fmt>
                      PRIVATE nlohmann_json::nlohmann_json "${LIBDW}" "${LIBELF}")
