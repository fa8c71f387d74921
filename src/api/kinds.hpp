// The kinds of object that Level Zero hands out and takes back.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

namespace zeleak {

// X(name in reports, noun in prose). The order is that of the balance table.
#define ZELEAK_KINDS(X)                                 \
  X(context, "context")                                 \
  X(command_queue, "command queue")                     \
  X(module, "module")                                   \
  X(kernel, "kernel")                                   \
  X(event_pool, "event pool")                           \
  X(command_list, "command list")                       \
  X(event, "event")                                     \
  X(fence, "fence")                                     \
  X(image, "image")                                     \
  X(sampler, "sampler")                                 \
  X(memory, "allocation")                               \
  X(module_build_log, "build log")                      \
  X(ipc_event_pool, "IPC event pool")                   \
  X(ipc_event, "IPC event")                             \
  X(ipc_memory, "IPC mapping")                          \
  X(imported_host_pointer, "imported host pointer")     \
  X(virtual_reservation, "virtual reservation")         \
  X(virtual_mapping, "virtual mapping")                 \
  X(physical_memory, "physical allocation")             \
  X(external_semaphore, "external semaphore")           \
  X(rtas_builder, "RTAS builder")                       \
  X(rtas_parallel_operation, "RTAS parallel operation") \
  X(graph, "graph")                                     \
  X(executable_graph, "executable graph")               \
  X(debug_session, "debug session")                     \
  X(metric_streamer, "metric streamer")                 \
  X(metric_query_pool, "metric query pool")             \
  X(metric_query, "metric query object")                \
  X(metric, "metric")                                   \
  X(metric_group, "metric group")                       \
  X(metric_tracer, "metric tracer")                     \
  X(metric_decoder, "metric decoder")                   \
  X(metric_calculation, "metric calculation")           \
  X(driver_tracer, "driver tracer")                     \
  X(loader_tracer, "loader tracer")

enum class Kind : std::uint8_t {
#define ZELEAK_KIND(name, noun) name,
  ZELEAK_KINDS(ZELEAK_KIND)
#undef ZELEAK_KIND
};

// Arrays of characters, not pointers: a table with no relocation costs a preloaded process nothing at start-up.
struct KindWords {
  char name[24];
  char noun[24];
};

inline constexpr KindWords kKindWords[] = {
#define ZELEAK_KIND(name, noun) {#name, noun},
    ZELEAK_KINDS(ZELEAK_KIND)
#undef ZELEAK_KIND
};
inline constexpr std::size_t kKindCount = std::size(kKindWords);

constexpr std::size_t index_of(Kind kind) { return static_cast<std::size_t>(kind); }
constexpr std::string_view name_of(Kind kind) { return kKindWords[index_of(kind)].name; }
constexpr std::string_view noun_of(Kind kind) { return kKindWords[index_of(kind)].noun; }

inline constexpr auto kAllKinds = [] {
  std::array<Kind, kKindCount> kinds{};
  for (std::size_t i = 0; i < kKindCount; ++i) kinds[i] = static_cast<Kind>(i);
  return kinds;
}();

constexpr std::optional<Kind> kind_named(std::string_view name) {
  for (Kind kind : kAllKinds) {
    if (name_of(kind) == name) return kind;
  }
  return std::nullopt;
}

// An opened IPC object has the C type of its ordinary twin, and the GPU driver lets either release free either.
// So the two share one map, under the ordinary kind.
constexpr Kind family_of(Kind kind) {
  switch (kind) {
    case Kind::ipc_event_pool:
      return Kind::event_pool;
    case Kind::ipc_event:
      return Kind::event;
    case Kind::ipc_memory:
      return Kind::memory;
    default:
      return kind;
  }
}

// An object that a release may name by any address inside it, or by a range around it.
constexpr bool is_address_range(Kind kind) {
  return family_of(kind) == Kind::memory || kind == Kind::virtual_mapping || kind == Kind::imported_host_pointer;
}

// Address space and borrowed host memory have a size too, but totals that added them would count a byte twice.
constexpr bool occupies_memory(Kind kind) { return kind == Kind::memory || kind == Kind::physical_memory; }

}  // namespace zeleak
