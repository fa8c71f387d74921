#include "preload/entry/npu_tables.hpp"

#include <fmt/format.h>

#include <memory>
#include <stdexcept>
#include <vector>

#include "linker/definitions.hpp"
#include "os/text.hpp"
#include "preload/entry/routes.hpp"

namespace zeleak::preload {
namespace {

enum class Table : std::uint8_t { graph, profiling, finder };

constexpr std::uint32_t kVersion1 = 1 << 16;
constexpr std::size_t kMaxSlots = 31;

// A table does not carry its length, which follows from the version that the driver lists.
constexpr std::uint8_t kGraphSlots[] = {9, 11, 12, 15, 16, 19, 20, 21, 23, 23, 23, 25, 29, 29, 29, 30, 31, 31, 31};
constexpr std::uint8_t kProfilingSlots[] = {7};
constexpr std::uint8_t kFinderSlots[] = {1};

std::span<const std::uint8_t> slots_by_minor_version(Table table) {
  if (table == Table::graph) return kGraphSlots;
  return table == Table::profiling ? std::span<const std::uint8_t>(kProfilingSlots) : kFinderSlots;
}

struct Place {
  Table table;
  std::uint8_t slot;
  FunctionId function;
};
constexpr Place kPlaces[] = {
    {Table::graph, 0, FunctionId::npuGraphCreate},
    {Table::graph, 1, FunctionId::npuGraphDestroy},
    {Table::graph, 4, FunctionId::npuGraphSetArgumentValue},
    {Table::graph, 5, FunctionId::npuAppendGraphInitialize},
    {Table::graph, 6, FunctionId::npuAppendGraphExecute},
    {Table::graph, 12, FunctionId::npuQueryNetworkCreate},
    {Table::graph, 13, FunctionId::npuQueryNetworkDestroy},
    {Table::graph, 16, FunctionId::npuGraphCreate2},
    {Table::graph, 17, FunctionId::npuQueryNetworkCreate2},
    {Table::graph, 25, FunctionId::npuGraphCreate3},
    {Table::graph, 28, FunctionId::npuGraphBuildLogDestroy},
    {Table::profiling, 0, FunctionId::npuProfilingPoolCreate},
    {Table::profiling, 1, FunctionId::npuProfilingPoolDestroy},
    {Table::profiling, 2, FunctionId::npuProfilingQueryCreate},
    {Table::profiling, 3, FunctionId::npuProfilingQueryDestroy},
    {Table::finder, 0, FunctionId::npuDriverGetExtension},
};

// The graph table also goes by names such as ZE_extension_graph_1_8.
std::optional<Table> table_named(std::string_view name) {
  constexpr std::string_view kGraph = "ZE_extension_graph";
  if (name.starts_with(kGraph) && name.find_first_not_of("_0123456789", kGraph.size()) == std::string_view::npos) {
    return Table::graph;
  }
  if (name == "ZE_extension_profiling_data") return Table::profiling;
  return name == "ZE_extension_driver_npu" ? std::optional(Table::finder) : std::nullopt;
}

// The highest under any of its names, since all give one table. 0 if none is listed.
std::uint32_t version_of(Table table, std::uint64_t driver) {
  struct Listed {
    char name[256];
    std::uint32_t version;
  };
  auto* const list = reinterpret_cast<Result (*)(std::uint64_t, std::uint32_t*, Listed*)>(
      linker::loader_function("zeDriverGetExtensionProperties"));
  std::uint32_t count = 0;
  if (list == nullptr || list(driver, &count, nullptr) != Result::success) return 0;
  std::vector<Listed> extensions(count);
  if (list(driver, &count, extensions.data()) != Result::success) return 0;
  std::uint32_t version = 0;
  for (const Listed& each : extensions) {
    if (table_named(each.name) == table) version = std::max(version, each.version);
  }
  return version;
}

struct Copy {
  std::array<void*, kMaxSlots> slots{};
  // Of a finder: its function, and the loader's handle of its driver, which its callers may have translated.
  const void* target = nullptr;
  std::uint64_t driver = 0;

  bool operator==(const Copy&) const = default;
};

// They are never freed, and no lock guards them, so that a fork can leave none held.
constinit std::array<std::atomic<Copy*>, 64> copies{};

Copy& keep(const Copy& wanted) {
  auto made = std::make_unique<Copy>(wanted);
  for (auto& place : copies) {
    Copy* held = nullptr;
    if (place.compare_exchange_strong(held, made.get())) return *made.release();
    if (*held == wanted) return *held;
  }
  throw std::length_error("the program holds more tables of NPU functions than can be wrapped");
}

void wrap(const char* name, std::uint64_t driver, void** found) {
  const auto table = name == nullptr ? std::nullopt : table_named(name);
  if (!table || found == nullptr || *found == nullptr) return;
  // A lookup may pass through two of our routes.
  if (std::ranges::any_of(copies, [&](const Copy* copy) { return copy == *found; })) return;

  const std::uint32_t version = version_of(*table, driver);
  const auto lengths = slots_by_minor_version(*table);
  if (version < kVersion1 || version - kVersion1 >= lengths.size()) {
    throw UnknownTable(
        fmt::format("the program looked up the NPU graph extension ({}), whose objects are not tracked, since {}", name,
                    version == 0 ? "the driver lists no version of it"
                                 : fmt::format("its version {}.{} is not known", version >> 16, version & 0xffff)));
  }
  Copy copy;
  std::copy_n(static_cast<void**>(*found), lengths[version - kVersion1], copy.slots.begin());
  if (table == Table::finder) std::tie(copy.target, copy.driver) = std::pair(copy.slots[0], driver);
  for (const Place& place : kPlaces) {
    void*& slot = copy.slots.at(place.slot);
    if (place.table == table && slot != nullptr) slot = stub_for(place.function, slot);
  }
  *found = &keep(copy);
}

}  // namespace

void wrap_npu_table(const tracking::Call& lookup) {
  if (!lookup.succeeded() || id_of(lookup.row) != FunctionId::zeDriverGetExtensionFunctionAddress) return;
  wrap(lookup.pointer<const char>(1), lookup.words[0], lookup.pointer<void*>(lookup.row.subject));
}

void wrap_npu_table_from_driver(const tracking::Call& call, const void* target) {
  struct Request {
    std::uint32_t type;
    const void* next;
    const char* name;
    std::uint32_t version;
    void** found;
  };
  const auto* request = call.pointer<const Request>(1);
  if (!call.succeeded() || request == nullptr) return;
  // The latest, since the loader may have been opened anew.
  std::uint64_t driver = 0;
  for (const Copy* copy : copies) {
    if (copy != nullptr && copy->target == target) driver = copy->driver;
  }
  wrap(request->name, driver, request->found);
}

}  // namespace zeleak::preload
