// A ledger is too large and too sparse to mutate whole, so the input is a list of changes to a valid one: four bytes
// each, for the block, the offset in it and the new value. A block past the end cuts the file short.
#include <stdexcept>

#include "../unit/sample_ledger.hpp"
#include "analysis/from_snapshot.hpp"
#include "analysis/history.hpp"
#include "fuzz.hpp"

namespace zeleak::ledger {
namespace {

template <class T>
std::string_view bytes_of(const T& value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

std::string valid_ledger() {
  static SampleLedger& ledger = *new SampleLedger;
  Journal& journal = ledger.journal;
  const PackedFrame frame = PackedFrame{journal.module_number("no such module", "id")} << kFrameOffsetBits | 0x40;
  const Ref stack = journal.stack(std::array{frame, PackedFrame{0x1000}});
  Object object{.value = 64, .stack = stack, .function = FunctionId::zeModuleCreate, .kind = Kind::module, .device = 0};
  object.parent = ledger.create(object);
  object.name = journal.text("scale");
  object.function = FunctionId::zeKernelCreate;
  object.kind = Kind::kernel;
  ledger.create(object);
  ledger.create_event(128, 1024);
  journal.count_error(
      {0, stack, stack, stack, stack, FunctionId::zeEventDestroy, FindingType::double_destroy, Kind::event});
  journal.count_site(FunctionId::zeModuleCreate, stack, 1);
  journal.note(NoteType::note, "remark");
  const JoinedStack joined{stack, journal.text(bytes_of(journal.text({"7\0f\0a.py", 8})))};
  journal.sample_label(stack, SampledLabel::Outcome::created, "label");
  MemorySite site{journal.text(bytes_of(joined)), 0, object.name, FunctionId::zeMemAllocDevice, Kind::memory, 0};
  site.is_reserve = 1;
  journal.new_tally({.now = {1, 4096}, .site = site});
  journal.new_tally(
      {.now = {2, 100}, .site = {stack, object.name, 0, FunctionId::zeleak_pool_alloc, Kind::pool_block, 0}});
  ledger.region.header().peaks[0] = 4096;
  journal.new_failed_allocation(site) = {2, 1, 512, {MemoryUse{site, Usage::used, {1, 4096}}}, {}, site};
  Trend& trend = journal.new_trend(site) = {site, 8, {500, 0, 500}, {500, 500}, {500, 500}};
  for (std::uint64_t i = 1; i < 60; ++i) trend.windows[i - 1] = {{8 * i, 0, 8 * i}, {8 * i, 8 * i}};
  return ledger.bytes();
}

}  // namespace
}  // namespace zeleak::ledger

void fuzz(std::string_view input) {
  using zeleak::ledger::kBlockBytes;
  static const std::string kValid = zeleak::ledger::valid_ledger();
  std::string bytes = kValid;
  std::size_t size = bytes.size();
  for (; input.size() >= 4; input.remove_prefix(4)) {
    const auto byte = [&](std::size_t i) { return std::size_t{static_cast<std::uint8_t>(input[i])}; };
    const std::size_t block = byte(0) % (kValid.size() / kBlockBytes + 1);
    // Nearly all that matters is at the start of a block, and so are most of these.
    const std::size_t offset = (byte(1) + (byte(2) < 192 ? byte(2) % 2 : byte(2) - 192) * 256) % kBlockBytes;
    if (block * kBlockBytes < kValid.size()) {
      bytes[block * kBlockBytes + offset] = input[3];
    } else {
      size = (offset * 256 + byte(3)) % kValid.size();
    }
  }
  const auto file = zeleak::os::Descriptor::in_memory("fuzzed");
  require(zeleak::os::write_all(file.get(), std::string_view(bytes).substr(0, size)));

  zeleak::ledger::Snapshot snapshot;
  try {
    snapshot = zeleak::ledger::read_snapshot(file.get(), {}, zeleak::ledger::Extent::past);
  } catch (const std::runtime_error&) {
    return;
  }
  zeleak::Symbolizer symbolizer(zeleak::Options{});
  zeleak::Report report = report_of(snapshot, {}, symbolizer);
  zeleak::History().annotate(report, snapshot, symbolizer);
  render_everything(std::move(report));
}
