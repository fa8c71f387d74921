// The kinds of object that are tracked, and all that the rules need to know about each.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "api/layers.hpp"

namespace zeleak {

namespace trait {

using Set = std::uint16_t;
inline constexpr Set none = 0;
// Its size counts as memory in use. Address space and borrowed memory have a size too, but would count a byte twice.
inline constexpr Set has_bytes = 1 << 0;
// Making one can run out of device memory.
inline constexpr Set on_device = 1 << 1;
// It is a stretch of addresses, and a release may name it by any of them.
inline constexpr Set is_range = 1 << 2;
// But to do so is an error, since the driver may then free nothing.
inline constexpr Set needs_exact_start = 1 << 3;
// Making one inside another creates nothing.
inline constexpr Set absorbs_inner_ranges = 1 << 4;
// A release takes a range, and ends all that lie in it; it is no error if none does.
inline constexpr Set released_by_range = 1 << 5;
// The specification has its children released first.
inline constexpr Set outlives_children = 1 << 6;
// That order does not bind it, whatever its parent is.
inline constexpr Set may_outlive_parent = 1 << 7;
// A rule or zeleak_ignore for it also covers the children that leaked with it.
inline constexpr Set covers_children = 1 << 8;
// Nearly every object descends from one, so it says nothing that an object is under one, or has outlived one.
inline constexpr Set holds_everything = 1 << 9;
// It has a count of references, and ends with the last. A call that yields a live one adds a reference.
inline constexpr Set counts_references = 1 << 10;
// While it is live, so is its SYCL context, with all that the runtime has cached there.
inline constexpr Set keeps_context = 1 << 11;
// The runtime makes and caches it as it sees fit, so it is mostly not the program's.
inline constexpr Set is_cached_code = 1 << 12;

}  // namespace trait

// X(name in reports, noun in prose, layer, family, traits). The order is that of the balance table.
// The kinds of a family have one C type, and the driver lets the release of either free either, so they share a map.
#define ZELEAK_KINDS(X)                                                                                         \
  X(context, "context", level_zero, context, outlives_children | holds_everything)                              \
  X(command_queue, "command queue", level_zero, command_queue, outlives_children | covers_children)             \
  X(module, "module", level_zero, module, outlives_children | covers_children)                                  \
  X(kernel, "kernel", level_zero, kernel, none)                                                                 \
  X(event_pool, "event pool", level_zero, event_pool, outlives_children | covers_children)                      \
  X(command_list, "command list", level_zero, command_list, none)                                               \
  X(event, "event", level_zero, event, none)                                                                    \
  X(fence, "fence", level_zero, fence, none)                                                                    \
  X(image, "image", level_zero, image, on_device)                                                               \
  X(sampler, "sampler", level_zero, sampler, none)                                                              \
  X(memory, "allocation", level_zero, memory, has_bytes | on_device | is_range | needs_exact_start)             \
  X(module_build_log, "build log", level_zero, module_build_log, may_outlive_parent)                            \
  X(ipc_event_pool, "IPC event pool", level_zero, event_pool, outlives_children | covers_children)              \
  X(ipc_event, "IPC event", level_zero, event, none)                                                            \
  X(ipc_memory, "IPC mapping", level_zero, memory, is_range)                                                    \
  X(imported_host_pointer, "imported host pointer", level_zero, imported_host_pointer,                          \
    is_range | absorbs_inner_ranges)                                                                            \
  X(virtual_reservation, "virtual reservation", level_zero, virtual_reservation, none)                          \
  X(virtual_mapping, "virtual mapping", level_zero, virtual_mapping, on_device | is_range | released_by_range)  \
  X(physical_memory, "physical allocation", level_zero, physical_memory, has_bytes | on_device)                 \
  X(external_semaphore, "external semaphore", level_zero, external_semaphore, none)                             \
  X(rtas_builder, "RTAS builder", level_zero, rtas_builder, none)                                               \
  X(rtas_parallel_operation, "RTAS parallel operation", level_zero, rtas_parallel_operation, none)              \
  X(graph, "graph", level_zero, graph, none)                                                                    \
  X(executable_graph, "executable graph", level_zero, executable_graph, none)                                   \
  X(debug_session, "debug session", level_zero, debug_session, none)                                            \
  X(metric_streamer, "metric streamer", level_zero, metric_streamer, none)                                      \
  X(metric_query_pool, "metric query pool", level_zero, metric_query_pool, outlives_children | covers_children) \
  X(metric_query, "metric query object", level_zero, metric_query, none)                                        \
  X(metric, "metric", level_zero, metric, none)                                                                 \
  X(metric_group, "metric group", level_zero, metric_group, none)                                               \
  X(metric_tracer, "metric tracer", level_zero, metric_tracer, none)                                            \
  X(metric_decoder, "metric decoder", level_zero, metric_decoder, none)                                         \
  X(metric_calculation, "metric calculation", level_zero, metric_calculation, none)                             \
  X(driver_tracer, "driver tracer", level_zero, driver_tracer, none)                                            \
  X(loader_tracer, "loader tracer", level_zero, loader_tracer, none)                                            \
  X(npu_graph, "NPU graph", level_zero, npu_graph, covers_children)                                             \
  X(npu_graph_log, "NPU build log", level_zero, npu_graph_log, may_outlive_parent)                              \
  X(npu_network_query, "NPU network query", level_zero, npu_network_query, none)                                \
  X(npu_profiling_pool, "NPU profiling pool", level_zero, npu_profiling_pool, covers_children)                  \
  X(npu_profiling_query, "NPU profiling query", level_zero, npu_profiling_query, none)                          \
  X(sycl_queue, "SYCL queue", sycl, sycl_queue, counts_references | keeps_context)                              \
  X(sycl_buffer, "SYCL buffer", sycl, sycl_buffer, counts_references | keeps_context | has_bytes)               \
  X(sycl_image, "SYCL image", sycl, sycl_buffer, counts_references | keeps_context)                             \
  X(sycl_graph, "SYCL graph", sycl, sycl_graph, counts_references | keeps_context)                              \
  X(sycl_event, "SYCL event", sycl, sycl_event, counts_references | keeps_context)                              \
  X(sycl_sampler, "SYCL sampler", sycl, sycl_sampler, counts_references | keeps_context)                        \
  X(sycl_memory_pool, "SYCL memory pool", sycl, sycl_memory_pool, counts_references | keeps_context)            \
  X(sycl_physical_memory, "SYCL physical allocation", sycl, sycl_physical_memory,                               \
    counts_references | keeps_context | has_bytes)                                                              \
  X(sycl_usm, "SYCL allocation", sycl, sycl_usm, has_bytes | is_range)                                          \
  X(sycl_context, "SYCL context", sycl, sycl_context, counts_references)                                        \
  X(sycl_program, "SYCL program", sycl, sycl_program, counts_references | is_cached_code)                       \
  X(sycl_kernel, "SYCL kernel", sycl, sycl_kernel, counts_references | is_cached_code)                          \
  X(pool_block, "block", pool, pool_block, has_bytes)                                                           \
  X(pool, "pool", pool, pool, none)

enum class Kind : std::uint8_t {
#define ZELEAK_KIND(name, ...) name,
  ZELEAK_KINDS(ZELEAK_KIND)
#undef ZELEAK_KIND
};

// Arrays of characters, not pointers: a table with no relocation costs a preloaded process nothing at start-up.
struct alignas(64) KindRow {
  char name[28];
  char noun[28];
  Layer layer;
  Kind family;
  trait::Set traits;
};

namespace trait {
inline constexpr KindRow kKindTable[] = {
#define ZELEAK_KIND(name, noun, layer, family, traits) {#name, noun, Layer::layer, Kind::family, traits},
    ZELEAK_KINDS(ZELEAK_KIND)
#undef ZELEAK_KIND
};
}  // namespace trait
inline constexpr std::size_t kKindCount = std::size(trait::kKindTable);

constexpr std::size_t index_of(Kind kind) { return static_cast<std::size_t>(kind); }
constexpr const KindRow& row_of(Kind kind) { return trait::kKindTable[index_of(kind)]; }
constexpr std::string_view name_of(Kind kind) { return row_of(kind).name; }
constexpr std::string_view noun_of(Kind kind) { return row_of(kind).noun; }
constexpr Layer layer_of(Kind kind) { return row_of(kind).layer; }
constexpr Kind family_of(Kind kind) { return row_of(kind).family; }
constexpr bool has(Kind kind, trait::Set wanted) { return (row_of(kind).traits & wanted) != 0; }

// Whether its record leads to the tally that has its bytes. That takes the place of a count of references.
constexpr bool is_tallied(Kind kind) { return has(kind, trait::has_bytes) && !has(kind, trait::counts_references); }

// What objects of this kind and size add to a total of memory.
constexpr std::uint64_t memory_of(Kind kind, std::uint64_t bytes) { return has(kind, trait::has_bytes) ? bytes : 0; }

inline constexpr auto kAllKinds = [] {
  std::array<Kind, kKindCount> kinds{};
  for (std::size_t i = 0; i < kKindCount; ++i) kinds[i] = static_cast<Kind>(i);
  return kinds;
}();

// A pool's own record only gives its blocks and its reserve something to point to.
inline constexpr auto kReportedKinds = std::span(kAllKinds).first(kKindCount - 1);
static_assert(kAllKinds.back() == Kind::pool);

constexpr std::optional<Kind> kind_named(std::string_view name) {
  for (Kind kind : kReportedKinds) {
    if (name_of(kind) == name) return kind;
  }
  return std::nullopt;
}

}  // namespace zeleak
