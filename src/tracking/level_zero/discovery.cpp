#include "tracking/level_zero/discovery.hpp"

#include <fmt/format.h>

#include <string_view>

namespace zeleak::tracking {

void note_lent(LedgerWriter& writer, const Call& call) {
  if (call.row.subject == kNoWord) {
    writer.objects.forget(call.row.kind, call.returned);
    writer.lent_context.store(call.returned, std::memory_order_relaxed);
  } else if (call.succeeded()) {
    for (const std::uint64_t handle : call.results()) {
      writer.objects.forget(call.row.kind, handle);
      if (call.row.yields_capture()) writer.captures.learn(call.words[0], handle);
    }
  }
}

void note_capture(LedgerWriter& writer, const Call& call) {
  if (!call.succeeded()) return;
  writer.captures.begin(call.words[0]);
  if (call.row.arguments[1].kind == Kind::graph) writer.captures.learn(call.words[0], call.words[1]);
}

void note_translation(LedgerWriter& writer, const Call& call) {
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
    if (type == kDeviceType) writer.inherited.devices.add_as(alias, original);
    if (type <= kDeviceType || type - kDeviceType > std::size(kKinds)) continue;
    const Kind family = kKinds[type - kDeviceType - 1];
    writer.objects.forget(family, alias);
    const ledger::Found found = writer.objects.find(family, original);
    if (found.state == ledger::State::live) writer.aliases.add(family, alias, original, found.link);
  }
}

void note_drivers(LedgerWriter& writer, const Call& call) {
  const auto* drivers = call.row.count == kNoWord ? nullptr : call.pointer<const std::uint32_t>(call.row.count);
  if (!call.succeeded() || (drivers != nullptr && *drivers == 0)) return;
  writer.inherited.shutdown_has_begun = false;  // the loader is at work, and may be one that was opened anew
  ledger::shared(writer.region.header().found_driver).store(1, std::memory_order_relaxed);
}

void note_devices(LedgerWriter& writer, const Call& call) {
  if (!call.succeeded()) return;
  for (const std::uint64_t device : call.results()) {
    if (call.row.device == kNoWord) {
      writer.inherited.devices.add(device);
    } else {
      writer.inherited.devices.add_as(device, call.words[call.row.device]);
    }
  }
}

void note_extension(LedgerWriter& writer, const Call& call) {
  const char* asked = call.pointer<const char>(1);
  if (asked == nullptr || call.results().empty()) return;
  const std::string_view name = asked;
  const bool offered = call.succeeded() && call.results().front() != 0;
  if (offered && !function_named(name) && sounds_like_acquire(name)) {
    writer.has_unknown_acquire = true;
    writer.journal.note(ledger::NoteType::note,
                        fmt::format("the program looked up {}; whatever that creates is not tracked", name));
  }
}

}  // namespace zeleak::tracking
