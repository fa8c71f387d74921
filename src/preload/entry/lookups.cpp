#include "preload/entry/lookups.hpp"

#include <cerrno>

#include "linker/blind_spots.hpp"
#include "linker/definitions.hpp"
#include "linker/hooks.hpp"
#include "os/text.hpp"
#include "preload/entry/life_cycle.hpp"
#include "preload/entry/routes.hpp"

namespace zeleak::preload {

void wrap_extension(const tracking::Call& call) {
  const char* name = call.pointer<const char>(1);
  void** found = call.pointer<void*>(call.row.subject);
  if (!call.succeeded() || name == nullptr || found == nullptr || *found == nullptr) return;
  if (const auto function = function_named(name)) *found = stub_for(*function, *found);
}

void wrap_table(const tracking::Call& call, const void* getter, bool with_uses) {
  auto* table = call.pointer<void*>(1);
  if (!call.succeeded() || table == nullptr || !linker::fills_the_loaders_tables(getter)) return;
  const std::uint32_t version = arch::low_half(call.words[0]);
  const std::uint32_t major = version >> 16;
  const std::uint32_t minor = version & 0xffff;
  // Loaders 1.18.x ordered the slots of some experimental tables differently.
  if (major != 1 || (contains(call.row.name, "Exp") && (minor == 10 || minor == 11))) return;

  const bool is_for_loader = linker::is_in_loader(reinterpret_cast<void*>(call.caller()));
  for (const Function& row : kCatalogue) {
    // The table of an older version is shorter.
    if (!row.has(feature::in_table) || row.table != id_of(call.row) || row.since_minor > minor) continue;
    if (row.role == Role::use && !with_uses) continue;
    if (table[row.slot] == nullptr) continue;
    table[row.slot] = stub_for(id_of(row), table[row.slot]);
    if (is_for_loader) note_table_stub(table[row.slot]);
  }
  if (is_for_loader) linker::note_loader_tables_patched();
}

}  // namespace zeleak::preload

namespace zeleak::linker::client {

bool is_stub(const void* address) { return preload::is_stub(address); }
void* stub_for(FunctionId function, void* target) { return preload::stub_for(function, target); }
void lookup_failed(const std::exception& error) noexcept { preload::note_gap(error); }

// While the library that is going can still be seen.
void before_unload() noexcept { preload::note_blind_spots(); }

void after_unload() noexcept {
  const int saved_errno = errno;
  try {
    preload::revalidate_routes();
  } catch (const std::exception& error) {
    preload::note_gap(error);
  }
  errno = saved_errno;
}

}  // namespace zeleak::linker::client
