// What zeleak/zeleak.h and the Python package call, but for pools. None of it starts the tracer.
#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <exception>

#include "options/size.hpp"
#include "preload/exit/reporting.hpp"
#include "preload/process/thread.hpp"
#include "stack/label.hpp"
#include "tracking/core/busy.hpp"

namespace zeleak::preload {
namespace {

template <class Action>
std::size_t with_process(Action action) noexcept {
  const tracking::Busy busy;
  const Process* process = Process::of_this_process();
  if (busy.is_reentry() || process == nullptr || process->writer() == nullptr) return 0;
  const int saved_errno = errno;
  std::size_t result = 0;
  try {
    const os::Uncancellable guard;
    result = action(*process);
  } catch (const std::exception& error) {
    process->writer()->journal.note_gap(error);
  }
  errno = saved_errno;
  return result;
}

}  // namespace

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

std::size_t zeleak_preload_describe_errors(std::uint32_t since, std::uint32_t until, int fd) noexcept {
  return with_process([&](const Process& process) { return report_errors(process, {since, until}, fd); });
}

std::size_t zeleak_preload_suspects(std::uint32_t since, std::uint32_t until) noexcept {
  return with_process([&](const Process& process) { return count_suspects(process, {since, until}); });
}

std::size_t zeleak_preload_describe(std::uint32_t since, std::uint32_t until, int fd) noexcept {
  return with_process([&](const Process& process) { return report_live(process, {since, until}, fd); });
}

// The program's memory is summed under this mark from now on, or with 0 under none.
void zeleak_preload_watch(std::uint32_t mark) noexcept { inherited.watch = mark; }

std::size_t zeleak_preload_watched_peak(std::uint32_t mark) noexcept {
  return with_process([&](const Process& process) { return process.writer()->peaks.peak_of_watch(mark); });
}

// 0 if it is no size.
std::size_t zeleak_preload_size_in(const char* text) noexcept try {
  return size_in(text).value_or(0);
} catch (const std::exception&) {
  return 0;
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
