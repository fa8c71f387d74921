// Programs that use the NPU's tables. Each prints how many objects the driver has live at the end.
// The first argument names the graph table, and with "driver:" before it the driver's own function finds the tables.
#include "npu.hpp"

#include "gpu.hpp"
#include "scenario.hpp"

namespace {

struct Npu : Gpu {
  Npu() = default;
  Npu(const Npu&) = delete;
  Npu& operator=(const Npu&) = delete;
  ~Npu() {
    int live = 0;
    ok(call(graphs[kGetProperties], &live));
    std::printf("%d\n", live);
  }

  template <class... Arguments>
  static ze_result_t call(void* function, Arguments... arguments) {
    return reinterpret_cast<ze_result_t (*)(Arguments...)>(function)(arguments...);
  }

  [[nodiscard]] void** from_loader(const char* name) const {
    void* found = nullptr;
    ok(zeDriverGetExtensionFunctionAddress(driver, name, &found));
    return static_cast<void**>(found);
  }

  [[nodiscard]] void** table(const char* name) const {
    if (!std::string_view(argument(0)).starts_with("driver:")) return from_loader(name);
    void** found = nullptr;
    TableRequest request{1, nullptr, name, ZE_MAKE_VERSION(1, 0), &found};
    ok(call(from_loader("ZE_extension_driver_npu")[0], driver, &request));
    return found;
  }

  [[nodiscard]] void* make(GraphSlot slot, void** log = nullptr) const {
    void* made = nullptr;
    ok(call(graphs[slot], context, device(), this, &made, log));  // @npu_create
    return made;
  }

  const char* graph_name = argument(0) + std::string_view(argument(0)).find("ZE_");
  void** graphs = table(graph_name);
  void** profiling = table("ZE_extension_profiling_data");
};

}  // namespace

// With a second argument it destroys nothing.
SCENARIO(npu_everything) {
  const Npu npu;
  require(npu.table(npu.graph_name) == npu.graphs);
  std::array<void*, 2> logs{};
  const std::array graphs{npu.make(kCreate), npu.make(kCreate2), npu.make(kCreate3), npu.make(kCreate3, logs.data())};
  const std::array queries{npu.make(kCreateQuery), npu.make(kCreateQuery2)};
  void* pool = nullptr;
  std::array<void*, 2> profiles{};
  require(Npu::call(npu.graphs[kCreate3], npu.context, npu.device(), pool, &pool, &logs[1]) != ZE_RESULT_SUCCESS);
  ok(Npu::call(npu.profiling[kCreatePool], graphs[0], 2U, &pool));
  for (void*& profile : profiles) ok(Npu::call(npu.profiling[kCreateProfile], pool, 0U, &profile));
  int live = 0;
  ok(Npu::call(npu.graphs[kEvict], &live));  // the last slot
  require(live == 11);
  if (*argument(1) != '\0') return;

  for (void* profile : profiles) ok(Npu::call(npu.profiling[kDestroyProfile], profile));
  ok(Npu::call(npu.profiling[kDestroyPool], pool));
  for (void* query : queries) ok(Npu::call(npu.graphs[kDestroyQuery], query));
  for (void* graph : graphs) ok(Npu::call(npu.graphs[kDestroy], graph));
  for (void* log : logs) ok(Npu::call(npu.graphs[kDestroyLog], log));
}

SCENARIO(npu_forgets_a_graph) {
  const Npu npu;
  require(npu.make(kCreate) != nullptr);
}

SCENARIO(npu_uses_a_destroyed_graph) {
  const Npu npu;
  void* graph = npu.make(kCreate);
  void* nothing = nullptr;
  auto* list = npu.list();
  for (int i = 0; i < 2; ++i) {
    ok(Npu::call(npu.graphs[kExecute], list, graph, nothing, nothing, 0U, nothing));
    Npu::call(npu.graphs[kDestroy], graph);
  }
  ok(zeCommandListDestroy(list));
}

SCENARIO(npu_builds_carefully) {
  const Npu npu;
  void* graph = nullptr;
  void* log = nullptr;
  if (Npu::call(npu.graphs[kCreate3], npu.context, npu.device(), &npu, &graph, &log) == ZE_RESULT_SUCCESS) {
    ok(Npu::call(npu.graphs[kDestroy], graph));
  }
  if (log != nullptr) ok(Npu::call(npu.graphs[kDestroyLog], log));
}
