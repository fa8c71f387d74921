// What zeleak/zeleak.h calls, but for pools. None of it starts the tracer.
#include <cstddef>
#include <cstdint>

#include "preload/entry/with_process.hpp"
#include "preload/exit/reporting.hpp"
#include "preload/process/thread.hpp"
#include "stack/label.hpp"

namespace zeleak::preload {

#pragma GCC visibility push(default)
extern "C" {

std::uint64_t zeleak_preload_mark() noexcept { return ++inherited.latest_mark & ledger::kMarkMask; }

std::size_t zeleak_preload_live_since(std::uint64_t mark) noexcept {
  return with_process([&](const Process& process) { return count_live(process, {static_cast<std::uint32_t>(mark)}); });
}

std::size_t zeleak_preload_report_since(std::uint64_t mark) noexcept {
  return with_process([&](const Process& process) {
    return report_live(process, {static_cast<std::uint32_t>(mark)}, process.error_stream());
  });
}

std::size_t zeleak_preload_report_errors_since(std::uint64_t mark) noexcept {
  return with_process([&](const Process& process) {
    return report_errors(process, {static_cast<std::uint32_t>(mark)}, process.error_stream());
  });
}

void zeleak_preload_set_label(const char* label) noexcept { stack::Label::set(label != nullptr ? label : ""); }

void zeleak_preload_ignore(const void* handle) noexcept {
  with_process([&](const Process& process) {
    process.writer()->objects.amend(reinterpret_cast<std::uintptr_t>(handle),
                                    [](auto& object) { object.ignored = true; });
    return std::size_t{0};
  });
}

void zeleak_preload_ignore_since(std::uint64_t mark) noexcept {
  with_process([&](const Process& process) {
    const Thread* thread = Thread::own();
    if (thread == nullptr || !thread->is_of_this_process()) return std::size_t{0};  // it has made nothing
    process.writer()->objects.amend_all_by(thread->number(), [&](ledger::Object& object) {
      // What the runtime made on the way is covered only for as long as these objects hold it.
      if (object.mark >= mark && !object.by_runtime) object.ignored = true;
    });
    return std::size_t{0};
  });
}

void zeleak_preload_set_name(const void* handle, const char* name) noexcept {
  with_process([&](const Process& process) {
    process.writer()->names.rename(reinterpret_cast<std::uintptr_t>(handle), name != nullptr ? name : "");
    return std::size_t{0};
  });
}

}  // extern "C"
#pragma GCC visibility pop

}  // namespace zeleak::preload
