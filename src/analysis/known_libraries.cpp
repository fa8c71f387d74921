#include "analysis/known_libraries.hpp"

#include <algorithm>

#include "analysis/sites.hpp"
#include "os/text.hpp"

namespace zeleak {
namespace {

// SYCL keeps its modules in a cache that belongs to the context, and empties it after it has
// destroyed the Level Zero context, which the GPU driver allows. It is the runtime's doing only if the adapter made
// both calls. A call with no stack may have been the adapter's.
bool is_sycls_order_of_release(const Finding& finding) {
  const auto by_adapter = [](const Stack& stack) {
    // Its RAII wrappers are in its own module, so the innermost frame tells, however short the stack.
    const std::string_view module = stack.empty() ? "" : base_name(stack.front().module);
    return stack.empty() || module.starts_with("libur_adapter_level_zero") || module.starts_with("libpi_level_zero");
  };
  const auto destroyed = finding.related.find(StackTitle::destroyed);
  return finding.type == FindingType::parent_destroyed_first && finding.kind == Kind::module &&
         by_adapter(finding.stack) && (destroyed == finding.related.end() || by_adapter(destroyed->second));
}

bool is_in(const Frame& frame, std::string_view module) { return base_name(frame.module).starts_with(module); }
bool is_in_dpctls_library(const Frame& frame) { return is_in(frame, "libDPCTLSyclInterface."); }

// An extension module of dpctl or dpnp, or their header's code in someone else's.
bool is_in_extension(const Frame& frame) {
  const bool is_in_package = contains(frame.module, "/dpctl/") || contains(frame.module, "/dpnp/");
  return (is_in_package && contains(frame.module, ".cpython-")) || contains(frame.function, "dpctl_capi") ||
         contains(frame.function, "dpnp_capi");
}

// What the rules ask about the stack of a SYCL object.
class Making {
 public:
  explicit Making(const Finding& finding) : stack_(finding.stack) {
    caller_ = std::ranges::find_if(stack_, [](const Frame& frame) { return !is_sycls(frame); });
  }

  template <class Test>
  [[nodiscard]] bool is_called_from(Test test) const {
    return caller_ != stack_.end() && test(*caller_);
  }

  [[nodiscard]] bool passes(std::string_view function) const {
    return std::ranges::any_of(stack_, [&](const Frame& frame) { return contains(frame.function, function); });
  }

  [[nodiscard]] bool passes_module(std::string_view module) const {
    return std::ranges::any_of(stack_, [&](const Frame& frame) { return is_in(frame, module); });
  }

  // dpctl's memory class was called by compiled code, and not for an array.
  [[nodiscard]] bool is_extensions_memory() const {
    const auto maker = std::find_if(caller_, stack_.end(), [](const Frame& frame) {
      return (is_in_extension(frame) && !is_in(frame, "_memory.")) || contains(frame.function, "_PyEval_EvalFrame");
    });
    return passes_module("_memory.") && maker != stack_.end() && is_in_extension(*maker) &&
           !is_in(*maker, "_usmarray.");
  }

 private:
  const Stack& stack_;
  Stack::const_iterator caller_;
};

// Empty if no library is known to keep such an object.
std::string_view reason_to_keep(const Finding& finding, bool is_running) {
  const Making making(finding);
  const bool by_dpctl = making.is_called_from(is_in_dpctls_library);
  const bool by_extension = making.is_called_from(is_in_extension);
  const bool by_pytorch = making.is_called_from(
      [](const Frame& frame) { return is_in(frame, "libc10_xpu.") || frame.function.starts_with("c10::xpu::"); });
  if (finding.cut_short && (by_dpctl || by_extension)) {
    return "Python ends workers and daemon threads without freeing their objects";
  }

  switch (finding.kind) {
    case Kind::sycl_context:
      if (by_dpctl && (making.passes("DPCTLDeviceMgr_GetCachedContext") || making.passes("default_context"))) {
        return "dpctl never releases its cached context";
      }
      return by_pytorch ? "PyTorch keeps its context to the end" : "";
    case Kind::sycl_queue:
      if (by_extension) return "each extension module of dpnp keeps a queue from its first use on";
      if (by_dpctl && making.passes_module("_sycl_queue_manager.")) return "dpctl caches a queue for each device";
      return by_pytorch ? "PyTorch makes its pool of queues at first use, and keeps it" : "";
    case Kind::sycl_event:
      if (by_extension && is_running) return "dpctl's order manager holds dpnp's events until it is cleared";
      return by_pytorch ? "PyTorch's allocator holds an event until it needs the block again" : "";
    case Kind::sycl_usm:
      if (finding.function == "sycl::malloc_host" && finding.amount.bytes == finding.amount.count &&
          making.is_extensions_memory()) {
        return "each extension module of dpnp keeps a 1-byte block from its first use on";
      }
      if (by_extension && is_running) return "dpnp frees its scratch memory later, in a host task";
      if (is_running && making.passes("alloc_temp_buffer_usm")) {
        return "oneMKL frees its scratch memory later, in a host task";
      }
      return making.passes("CachingHostAllocator") ? "PyTorch caches pinned host memory" : "";
    default:
      return "";
  }
}

}  // namespace

void apply_built_in_rules(Report& report) {
  drop_findings(report.findings, is_sycls_order_of_release);
  for (Finding& finding : report.findings) {
    if (finding.type != FindingType::leak || layer_of(finding.kind) != Layer::sycl || finding.held ||
        finding.suppressed) {
      continue;
    }
    const bool is_running = std::ranges::all_of(finding.shares, [&](const Share& share) {
      return report.processes[share.process].ending.how == Ending::How::running;
    });
    const std::string_view reason = reason_to_keep(finding, is_running);
    finding.suppressed = !reason.empty();
    if (finding.suppressed) finding.suppressed_by = "a built-in rule: " + std::string(reason);
  }
}

}  // namespace zeleak
