// A ledger is too large and too sparse to mutate whole, so the input is a list of changes to a valid one: four bytes
// each, for the block, the offset in it and the new value. A block past the end cuts the file short.
#include <stdexcept>

#include "../unit/sample_ledger.hpp"
#include "analysis/from_snapshot.hpp"
#include "fuzz.hpp"

namespace zeleak::ledger {
namespace {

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
    snapshot = zeleak::ledger::read_snapshot(file.get());
  } catch (const std::runtime_error&) {
    return;
  }
  zeleak::Symbolizer symbolizer(zeleak::Options{});
  render_everything(report_of(snapshot, {}, symbolizer));
}
