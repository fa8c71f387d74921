#include "preload/discovery.hpp"

#include <fmt/format.h>

#include <span>
#include <string_view>

#include "os/text.hpp"
#include "preload/blind_spots.hpp"
#include "preload/definitions.hpp"
#include "preload/devices.hpp"
#include "preload/faults.hpp"
#include "preload/thread.hpp"

namespace zeleak::preload {
namespace {

// The handles that a successful call wrote.
std::span<const std::uint64_t> results_of(const Call& call) {
  const auto* out = call.pointer<const std::uint64_t>(call.row.subject);
  if (out == nullptr) return {};
  return {out, call.row.count == kNoWord ? 1 : call.results_in_array()};
}

void lend(Thread& thread, const Call& call) {
  ledger::Objects& objects = thread.recorder().objects;
  if (call.row.subject == kNoWord) {
    objects.forget(call.row.kind, call.returned);
  } else if (call.succeeded()) {
    for (const std::uint64_t handle : results_of(call)) {
      objects.forget(call.row.kind, handle);
      if (call.row.yields_capture()) thread.recorder().captures.learn(call.words[0], handle);
    }
  }
}

void begin_capture(Thread& thread, const Call& call) {
  Captures& captures = thread.recorder().captures;
  captures.begin(call.words[0]);
  if (call.row.arguments[1].kind == Kind::graph) captures.learn(call.words[0], call.words[1]);
}

void translate(Thread& thread, const Call& call) {
  // zel_handle_type_t counts the driver, the device, and then these.
  constexpr std::uint32_t kDeviceType = 1;
  constexpr Kind kKinds[] = {Kind::context,          Kind::command_queue, Kind::command_list, Kind::fence,
                             Kind::event_pool,       Kind::event,         Kind::image,        Kind::module,
                             Kind::module_build_log, Kind::kernel,        Kind::sampler,      Kind::physical_memory};
  const auto type = static_cast<std::uint32_t>(call.words[0]);
  const std::uint64_t original = call.words[1];
  for (const std::uint64_t alias : results_of(call)) {
    if (alias == original) continue;
    if (type == kDeviceType) add_device_as(alias, original);
    if (type <= kDeviceType || type - kDeviceType > std::size(kKinds)) continue;
    const Kind family = kKinds[type - kDeviceType - 1];
    Recorder& recorder = thread.recorder();
    recorder.objects.forget(family, alias);
    const ledger::Sighting sighting = recorder.objects.find(family, original);
    if (sighting.state == ledger::State::live) recorder.aliases.add(family, alias, original, sighting.link);
  }
}

void init(Thread& thread, const Call& call) {
  revalidate_routes();  // the drivers are loaded now, and older ones export the same names
  const auto* drivers = call.row.count == kNoWord ? nullptr : call.pointer<const std::uint32_t>(call.row.count);
  if (!call.succeeded() && loader_function("zeLoaderInit") == nullptr) {
    thread.recorder().journal.note(ledger::NoteType::remark, "the program has not loaded libze_loader.so.1");
  }
  if (!call.succeeded() || (drivers != nullptr && *drivers == 0)) return;
  // Unless the process is exiting, this is a loader that was opened anew.
  shutdown_has_begun = false;
  ledger::shared(thread.recorder().region.header().found_driver).store(1, std::memory_order_relaxed);
}

void list_devices(const Call& call) {
  for (const std::uint64_t device : results_of(call)) {
    if (call.row.device == kNoWord) {
      add_device(device);
    } else {
      add_device_as(device, call.words[call.row.device]);
    }
  }
}

void lookup_extension(Thread& thread, const Call& call) {
  const char* asked = call.pointer<const char>(1);
  void** found = call.pointer<void*>(call.row.subject);
  if (asked == nullptr || found == nullptr) return;
  const std::string_view name = asked;
  const bool offered = call.succeeded() && *found != nullptr;
  Recorder& recorder = thread.recorder();

  // These names give a table of functions, which has no row.
  if (contains(name, "ZE_extension_graph") || name == "ZE_extension_profiling_data" ||
      name == "ZE_extension_driver_npu") {
    const std::string text =
        fmt::format("the program looked up the NPU graph extension ({}), which is not tracked", name);
    recorder.journal.note(offered ? ledger::NoteType::gap : ledger::NoteType::remark,
                          offered ? text : text + "; the driver does not offer it");
  }
  if (!offered) return;
  if (const auto function = function_named(name)) {
    *found = stub_for(*function, *found);
  } else if (sounds_like_acquire(name)) {
    recorder.has_unknown_acquire = true;
    recorder.journal.note(ledger::NoteType::remark,
                          fmt::format("the program looked up {}; whatever that creates is not tracked", name));
  }
}

void fill_table(Thread& thread, const Call& call) {
  auto* table = call.pointer<void*>(1);
  if (table == nullptr || !fills_the_loaders_tables(call.target)) return;
  const auto version = static_cast<std::uint32_t>(call.words[0]);
  const std::uint32_t major = version >> 16;
  const std::uint32_t minor = version & 0xffff;
  // Loaders 1.18.x ordered the slots of some experimental tables differently.
  if (major != 1 || (contains(call.row.name, "Exp") && (minor == 10 || minor == 11))) return;

  for (const Function& row : kCatalogue) {
    // The table of an older version is shorter.
    if (!row.in_table || row.table != id_of(call.row) || row.since_minor > minor) continue;
    if (row.role == Role::use && !thread.tracer().options().check_uses) continue;
    if (table[row.slot] != nullptr) table[row.slot] = stub_for(id_of(row), table[row.slot]);
  }
  if (is_in_loader(reinterpret_cast<void*>(call.caller()))) note_loader_tables_patched();
}

}  // namespace

void discover(Thread& thread, const Call& call) {
  const Role role = call.row.role;
  if (role == Role::lend) lend(thread, call);
  if (role == Role::init) init(thread, call);
  if (role == Role::lookup_extension) lookup_extension(thread, call);
  if (!call.succeeded()) return;
  if (role == Role::begin_capture) begin_capture(thread, call);
  if (role == Role::translate) translate(thread, call);
  if (role == Role::list_devices) list_devices(call);
  if (role == Role::fill_table) fill_table(thread, call);
}

}  // namespace zeleak::preload
