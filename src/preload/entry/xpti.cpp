#include "preload/entry/xpti.hpp"

#include <fmt/format.h>

#include <cerrno>
#include <cstring>
#include <functional>

#include "arch/x86_64/stubs.hpp"
#include "linker/hooks.hpp"
#include "linker/loaded_objects.hpp"
#include "linker/sycl_runtime.hpp"
#include "os/text.hpp"
#include "preload/entry/life_cycle.hpp"
#include "preload/exit/error_log.hpp"
#include "preload/process/startup.hpp"
#include "tracking/sycl/objects.hpp"

asm(ZELEAK_ENTRY(hidden, zeleak_xpti_notify, zeleak_on_notification));
extern "C" void zeleak_xpti_notify();

namespace zeleak::preload {
namespace {

using Stream = std::uint8_t;

// xpti::function_with_args_t
struct Notification {
  std::uint32_t function;
  const char* name;
  const void* const* arguments;
  const SyclResult* result;  // at the end
};
constexpr std::uint16_t kCallBegins = 28;
constexpr std::uint16_t kCallEnds = 29;

// The runtime sets these up as it starts, before any other thread can call it, so relaxed order does.
// One release is served: the rows that are remembered below are its own.
constinit std::atomic<SyclRelease> served{};
constinit std::atomic<std::uintptr_t> runtime_begin = 0;
constinit std::atomic<std::uintptr_t> runtime_end = 0;
constinit std::atomic<bool> is_dispatcher = false;
// Calls go to the second stream in place of the first if a tool has asked for their source lines.
constinit std::atomic<Stream> call_stream = 0;
constinit std::atomic<Stream> debug_stream = 0;
// Of the user's dispatcher; null without one.
constinit std::atomic<void*> their_register = nullptr;
constinit std::atomic<void*> their_check = nullptr;
constinit std::atomic<void*> their_notify = nullptr;

// By the runtime's number for a function: 0 until it is looked up, and then 1 more than its row's, or than the last.
constinit std::array<std::atomic<std::uint16_t>, 1024> rows{};

const Function* row_for(const Notification& call) {
  if (call.function >= rows.size()) return nullptr;
  std::size_t known = rows[call.function].load(std::memory_order_relaxed);
  if (known == 0) [[unlikely]] {
    const Function* row = sycl_row(call.name, served);
    known = 1 + (row != nullptr ? index_of(id_of(*row)) : kFunctionCount);
    rows[call.function].store(static_cast<std::uint16_t>(known), std::memory_order_relaxed);
  }
  return known > kFunctionCount ? nullptr : &kCatalogue[known - 1];
}

// The calls of a program that is not on Level Zero start no tracer. A forked child is on it if its parent was.
[[gnu::noinline]] Thread* start_thread(const Function* row) {
  const bool goes_on = row != nullptr && row->role == Role::acquire && inherited.has_sycl_context;
  return goes_on || Process::of_this_process() != nullptr ? current_thread() : nullptr;
}

void record(const std::uint64_t* words, std::uint16_t moment, const Notification& notification) {
  const tracking::Busy busy;
  if (busy.is_reentry()) return Process::note_missed_call();
  const tracking::SyclCall call{row_for(notification), notification.arguments, words};
  const int saved_errno = errno;
  Thread* thread = Thread::own();
  if (thread == nullptr || !thread->is_surely_of_this_process()) thread = start_thread(call.row);
  if (thread != nullptr && moment == kCallBegins) tracking::begin_sycl_call(*thread, call);
  if (thread != nullptr && moment == kCallEnds) tracking::end_sycl_call(*thread, call, *notification.result);
  if (thread != nullptr) announce_errors(*thread);
  errno = saved_errno;
}

Stream register_stream(const char* name) {
  constexpr Stream kOwnCallStream = 127;
  const bool is_for_calls = std::strcmp(name, "ur.call") == 0;
  const auto theirs = reinterpret_cast<Stream (*)(const char*)>(their_register.load());
  const Stream stream = theirs != nullptr ? theirs(name) : is_for_calls ? kOwnCallStream : 0;
  if (is_for_calls) call_stream = debug_stream = stream;
  if (theirs != nullptr && std::strcmp(name, "ur.call.debug") == 0) debug_stream = stream;
  return stream;
}

bool is_enabled(Stream stream, std::uint16_t moment) {
  if (stream == call_stream.load(std::memory_order_relaxed) && stream != 0) return true;
  const auto theirs = reinterpret_cast<bool (*)(Stream, std::uint16_t)>(their_check.load(std::memory_order_relaxed));
  return theirs != nullptr && theirs(stream, moment);
}

// Serves for every other function: tracing is off, there is no event, and all went well.
std::uint64_t nothing() { return 0; }

// Whether the library at this address is a runtime that is to be traced.
bool claim(std::uintptr_t caller) {
  const auto runtime = linker::sycl_runtime_at(caller);
  if (!runtime || !runtime->is_known() || !layers_in(startup_environment())[index_of(Layer::sycl)]) return false;
  SyclRelease earlier{};
  if (!served.compare_exchange_strong(earlier, *runtime->release) && earlier != runtime->release) return false;
  linker::with_loaded_object_at(caller, [](const linker::LoadedObject& object) {
    runtime_begin = object.begin;
    runtime_end = object.end;
  });
  return true;
}

}  // namespace

// xptiNotifySubscribers(stream, moment, parent, event, instance, notification)
extern "C" [[gnu::used]] std::uint64_t zeleak_on_notification(const std::uint64_t* words) {
  const auto stream = static_cast<Stream>(words[0]);
  const auto moment = static_cast<std::uint16_t>(words[1]);
  const bool is_call =
      (moment == kCallBegins || moment == kCallEnds) &&
      (stream == call_stream.load(std::memory_order_relaxed) || stream == debug_stream.load(std::memory_order_relaxed));
  const auto* notification = reinterpret_cast<const Notification*>(words[5]);
  // The user's tool is outside the call, so that the Level Zero objects which it makes are not the runtime's.
  if (is_call && moment == kCallEnds) record(words, moment, *notification);
  void* theirs = their_notify.load(std::memory_order_relaxed);
  const std::uint64_t result = theirs != nullptr ? arch::call(theirs, 0, words) : 0;
  if (is_call && moment == kCallBegins) record(words, moment, *notification);
  return result;
}

void note_untraced_sycl(tracking::LedgerWriter& writer, std::uintptr_t caller) {
  const auto runtime = writer.policy.layers[index_of(Layer::sycl)] ? linker::sycl_runtime_above(caller) : std::nullopt;
  if (!runtime || (call_stream != 0 && served.load() == runtime->release)) return;
  const auto text_of = [](SyclRelease release) { return fmt::format("{}.{}", release.year, release.update); };
  std::string cause = "did not take zeleak as its XPTI dispatcher";
  if (!runtime->is_known()) {
    cause = fmt::format("is {}, and zeleak knows {} to {}",
                        runtime->release ? "of SYCL " + text_of(*runtime->release) : "of no release that it names",
                        text_of(kSyclReleases[0]), text_of(*std::rbegin(kSyclReleases)));
  }
  writer.journal.note(ledger::NoteType::note,
                      fmt::format("SYCL objects are not traced, only their Level Zero objects: {} {}",
                                  base_name(runtime->path), cause));
  if (call_stream != 0) return;  // another runtime is traced
  ledger::shared(writer.region.header().layers).fetch_and(static_cast<std::uint8_t>(~(1U << index_of(Layer::sycl))));
}

}  // namespace zeleak::preload

namespace zeleak::linker::client {

const char* tracing_variable(Variable variable, const char* real, std::uintptr_t caller) noexcept try {
  using namespace preload;  // NOLINT(google-build-using-namespace): all of this file's state is there
  if (!claim(caller)) return real;
  if (variable == Variable::dispatcher) {
    is_dispatcher = real == nullptr || *real == '\0';
    if (is_dispatcher) {
      with_loaded_object_at(reinterpret_cast<std::uintptr_t>(&nothing),
                            [&](const LoadedObject& own) { real = own.name.data(); });
    }
    return real;
  }
  constexpr const char* kLayer = "UR_LAYER_TRACING";
  if (real == nullptr || *real == '\0') return kLayer;
  if (contains(real, kLayer)) return real;
  // It stays, as a variable's value does.
  static constinit std::atomic<const std::string*> longer = nullptr;
  return (longer = new std::string(fmt::format("{};{}", real, kLayer)))->c_str();
} catch (const std::exception&) {
  return real;  // the report says that SYCL was not traced
}

bool is_traced_runtime(std::uintptr_t caller) noexcept {
  return preload::runtime_begin <= caller && caller < preload::runtime_end;
}

void* xpti_function(std::string_view name, const std::function<void*()>& theirs) noexcept {
  using namespace preload;  // NOLINT(google-build-using-namespace): as above
  void* real = is_dispatcher ? nullptr : theirs();
  if (!is_dispatcher && real == nullptr) return nullptr;
  const auto in_place_of = [&](std::atomic<void*>& their_function, auto* own) {
    their_function = real;
    return reinterpret_cast<void*>(own);
  };
  if (name == "xptiRegisterStream") return in_place_of(their_register, register_stream);
  if (name == "xptiCheckTraceEnabled") return in_place_of(their_check, is_enabled);
  if (name == "xptiNotifySubscribers") return in_place_of(their_notify, zeleak_xpti_notify);
  return is_dispatcher ? reinterpret_cast<void*>(nothing) : real;
}

}  // namespace zeleak::linker::client
