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
constinit std::atomic<void*> printer = nullptr;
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

// Stands for the release of a build that names none.
constexpr SyclRelease kUnnamed{UINT16_MAX};

// By the runtime's number for a function: 0 until it is looked up, and then 1 more than its row's, or one of these.
constexpr std::uint16_t kNoRow = kFunctionCount + 1;
constexpr std::uint16_t kUnread = kFunctionCount + 2;
constinit std::array<std::atomic<std::uint16_t>, 1024> rows{};

[[gnu::noinline]] std::uint16_t look_up(const Notification& call) noexcept try {
  const auto [row, is_unread] = sycl_row(call.name, served, [&] { return linker::arity_of(printer, call.function); });
  const auto known = static_cast<std::uint16_t>(row != nullptr ? 1 + index_of(id_of(*row))
                                                : is_unread    ? kUnread
                                                               : kNoRow);
  rows[call.function].store(known, std::memory_order_relaxed);
  return known;
} catch (const std::exception& error) {
  note_gap(error);
  return kNoRow;
}

[[gnu::always_inline]] inline SyclRow row_for(const Notification& call) {
  std::uint16_t known = call.function < rows.size() ? rows[call.function].load(std::memory_order_relaxed) : kNoRow;
  if (known == 0) [[unlikely]] {
    known = look_up(call);
  }
  return {known >= kNoRow ? nullptr : &kCatalogue[known - 1], known == kUnread};
}

// The call may be a command or a wait, so the order of commands is no longer known.
[[gnu::noinline]] void note_unread(tracking::LedgerWriter& writer, const Notification& call) noexcept try {
  writer.checks.sycl_in_flight.give_up();
  writer.journal.note(ledger::NoteType::note,
                      fmt::format("the arguments of {} are not known for this release of SYCL, so the objects that it "
                                  "makes are not traced, and released-in-flight is not checked",
                                  call.name));
  rows[call.function].store(kNoRow, std::memory_order_relaxed);
} catch (const std::exception& error) {
  writer.journal.note_gap(error);
}

// The calls of a program that is not on Level Zero start no tracer. A forked child is on it if its parent was.
[[gnu::noinline]] Thread* start_thread(const Function* row) {
  const bool goes_on = row != nullptr && row->role == Role::acquire && inherited.has_sycl_context;
  return goes_on || Process::of_this_process() != nullptr ? current_thread() : nullptr;
}

template <std::uint16_t kMoment>
[[gnu::always_inline]] inline void record(const std::uint64_t* words, const Notification& notification) {
  const tracking::Busy busy;
  if (busy.is_reentry()) return Process::note_missed_call();
  Thread* thread = Thread::own();
  int& error_number = thread != nullptr ? thread->error_number() : errno;
  const int saved_errno = error_number;
  const auto [row, is_unread] = row_for(notification);
  if (thread == nullptr || !thread->is_surely_of_this_process()) thread = start_thread(row);
  if (thread != nullptr) {
    if (is_unread) note_unread(thread->writer(), notification);
    const tracking::SyclCall call{row, notification.arguments, words};
    kMoment == kCallBegins ? tracking::begin_sycl_call(*thread, call)
                           : tracking::end_sycl_call(*thread, call, *notification.result);
    announce_errors(*thread);
  }
  error_number = saved_errno;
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
  if (!runtime || !runtime->can_be_traced() || !layers_in(startup_environment())[index_of(Layer::sycl)]) return false;
  SyclRelease earlier{};
  const SyclRelease release = runtime->release.value_or(kUnnamed);
  if (!served.compare_exchange_strong(earlier, release) && earlier != release) return false;
  printer = runtime->printer;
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
  if (is_call && moment == kCallEnds) record<kCallEnds>(words, *notification);
  void* theirs = their_notify.load(std::memory_order_relaxed);
  const std::uint64_t result = theirs != nullptr ? arch::call(theirs, 0, words) : 0;
  if (is_call && moment == kCallBegins) record<kCallBegins>(words, *notification);
  return result;
}

void note_sycl_release(tracking::LedgerWriter& writer, std::uintptr_t caller) {
  const auto runtime = writer.policy.layers[index_of(Layer::sycl)] ? linker::sycl_runtime_above(caller) : std::nullopt;
  if (!runtime) return;
  const auto text_of = [](SyclRelease release) { return fmt::format("{}.{}", release.year, release.update); };
  const SyclRelease release = runtime->release.value_or(kUnnamed);
  const std::string newest = text_of(*std::rbegin(kSyclReleases));
  const std::string which = fmt::format("{} is of {}, and zeleak knows {} to {}", base_name(runtime->path),
                                        runtime->release ? "SYCL " + text_of(release) : "no release that it names",
                                        text_of(kSyclReleases[0]), newest);
  if (call_stream != 0 && served.load() == release) {
    if (!is_known(release)) {
      writer.journal.note(ledger::NoteType::note, fmt::format("{}; it is traced like {}", which, newest));
    }
    return;
  }
  const std::string refusal = fmt::format("{} did not take zeleak as its XPTI dispatcher", base_name(runtime->path));
  writer.journal.note(ledger::NoteType::note, "SYCL objects are not traced, only their Level Zero objects: " +
                                                  (runtime->can_be_traced() ? refusal : which));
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
