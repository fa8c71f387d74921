#include "tracking/level_zero/discovery.hpp"

#include <fmt/format.h>

#include <string_view>

namespace zeleak::tracking {

void note_lent(Recorder& recorder, const Call& call) {
  if (call.row.subject == kNoWord) {
    recorder.objects.forget(call.row.kind, call.returned);
    recorder.lent_context.store(call.returned, std::memory_order_relaxed);
  } else if (call.succeeded()) {
    for (const std::uint64_t handle : call.results()) {
      recorder.objects.forget(call.row.kind, handle);
      if (call.row.yields_capture()) recorder.captures.learn(call.words[0], handle);
    }
  }
}

void note_capture(Recorder& recorder, const Call& call) {
  if (!call.succeeded()) return;
  recorder.captures.begin(call.words[0]);
  if (call.row.arguments[1].kind == Kind::graph) recorder.captures.learn(call.words[0], call.words[1]);
}

void note_translation(Recorder& recorder, const Call& call) {
  // zel_handle_type_t counts the driver, the device, and then these.
  constexpr std::uint32_t kDeviceType = 1;
  constexpr Kind kKinds[] = {Kind::context,          Kind::command_queue, Kind::command_list, Kind::fence,
                             Kind::event_pool,       Kind::event,         Kind::image,        Kind::module,
                             Kind::module_build_log, Kind::kernel,        Kind::sampler,      Kind::physical_memory};
  if (!call.succeeded()) return;
  const std::uint32_t type = arch::low_half(call.words[0]);
  const std::uint64_t original = call.words[1];
  for (const std::uint64_t alias : call.results()) {
    if (alias == original) continue;
    if (type == kDeviceType) recorder.inherited.devices.add_as(alias, original);
    if (type <= kDeviceType || type - kDeviceType > std::size(kKinds)) continue;
    const Kind family = kKinds[type - kDeviceType - 1];
    recorder.objects.forget(family, alias);
    const ledger::Found found = recorder.objects.find(family, original);
    if (found.state == ledger::State::live) recorder.aliases.add(family, alias, original, found.link);
  }
}

void note_drivers(Recorder& recorder, const Call& call) {
  const auto* drivers = call.row.count == kNoWord ? nullptr : call.pointer<const std::uint32_t>(call.row.count);
  if (!call.succeeded() || (drivers != nullptr && *drivers == 0)) return;
  recorder.inherited.shutdown_has_begun = false;  // the loader is at work, and may be one that was opened anew
  ledger::shared(recorder.region.header().found_driver).store(1, std::memory_order_relaxed);
}

void note_devices(Recorder& recorder, const Call& call) {
  if (!call.succeeded()) return;
  for (const std::uint64_t device : call.results()) {
    if (call.row.device == kNoWord) {
      recorder.inherited.devices.add(device);
    } else {
      recorder.inherited.devices.add_as(device, call.words[call.row.device]);
    }
  }
}

void note_extension(Recorder& recorder, const Call& call) {
  const char* asked = call.pointer<const char>(1);
  if (asked == nullptr || call.results().empty()) return;
  const std::string_view name = asked;
  const bool offered = call.succeeded() && call.results().front() != 0;
  if (offered && !function_named(name) && sounds_like_acquire(name)) {
    recorder.has_unknown_acquire = true;
    recorder.journal.note(ledger::NoteType::note,
                          fmt::format("the program looked up {}; whatever that creates is not tracked", name));
  }
}

}  // namespace zeleak::tracking
