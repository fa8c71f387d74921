// What zeleak can find, under the names that options, rules and reports use.
#pragma once

#include <bitset>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

namespace zeleak {

enum class Severity : std::uint8_t { error, leak, warning };

enum class FindingType : std::uint8_t {
  leak,
  double_destroy,
  use_after_destroy,
  interior_free,
  parent_destroyed_first,
  wrong_context,
  wrong_release,
  unknown_handle,
  late_destroy,
  growth,
  crash,
  hang,
  null_block,
  overlapping_block,
  out_of_bounds,
  dangling_argument,
  released_in_flight,
  out_of_memory,
  peak,
  invalid_access,
  uninitialized_read,
  missing_wait,
};

struct FindingTypeRow {
  FindingType type;
  Severity severity;
  char name[24];
  char meaning[64];
};

inline constexpr FindingTypeRow kFindingTypes[] = {
    {FindingType::leak, Severity::leak, "leak", "live at the end"},
    {FindingType::double_destroy, Severity::error, "double-destroy", "released again"},
    {FindingType::use_after_destroy, Severity::error, "use-after-destroy", "passed to a call after its release"},
    {FindingType::interior_free, Severity::error, "interior-free", "freed through a pointer into the allocation"},
    {FindingType::parent_destroyed_first, Severity::warning, "parent-destroyed-first",
     "destroyed or used after its context, pool, module or queue"},
    {FindingType::wrong_context, Severity::warning, "wrong-context", "released or used through another context"},
    {FindingType::wrong_release, Severity::warning, "wrong-release",
     "released by the other member of a Close/Free pair"},
    {FindingType::unknown_handle, Severity::warning, "unknown-handle", "released, but never seen created"},
    {FindingType::late_destroy, Severity::warning, "late-destroy", "released after the loader shut down"},
    {FindingType::growth, Severity::warning, "growth", "what one site holds kept rising while the program ran"},
    {FindingType::crash, Severity::error, "crash", "the program crashed after an injected failure"},
    {FindingType::hang, Severity::error, "hang", "the program did not end after an injected failure"},
    {FindingType::null_block, Severity::warning, "null-block", "given as a null pointer, or with one for its pool"},
    {FindingType::overlapping_block, Severity::warning, "overlapping-block", "handed out over a live one of its pool"},
    {FindingType::out_of_bounds, Severity::error, "out-of-bounds", "read or written past its end"},
    {FindingType::dangling_argument, Severity::warning, "dangling-argument", "passed to a kernel after its release"},
    {FindingType::released_in_flight, Severity::warning, "released-in-flight",
     "released before work that names it was waited for"},
    {FindingType::out_of_memory, Severity::warning, "out-of-memory", "not made, for lack of memory"},
    {FindingType::peak, Severity::error, "peak", "more memory was in use than max-peak allows"},
    {FindingType::invalid_access, Severity::error, "invalid-access", "touched from where it cannot be reached"},
    {FindingType::uninitialized_read, Severity::error, "uninitialized-read", "read before anything wrote it"},
    {FindingType::missing_wait, Severity::error, "missing-wait", "touched twice, with nothing to order the two"},
};
inline constexpr std::size_t kFindingTypeCount = std::size(kFindingTypes);
using FindingTypes = std::bitset<kFindingTypeCount>;

constexpr std::size_t index_of(FindingType type) { return static_cast<std::size_t>(type); }
constexpr std::string_view name_of(FindingType type) { return kFindingTypes[index_of(type)].name; }
constexpr std::string_view meaning_of(FindingType type) { return kFindingTypes[index_of(type)].meaning; }
constexpr Severity severity_of(FindingType type) { return kFindingTypes[index_of(type)].severity; }

// A release under a command that is seen to touch the memory is as bad as a use after it, and is gated as one.
constexpr FindingType gate_type_of(FindingType type, bool is_seen) {
  return type == FindingType::released_in_flight && is_seen ? FindingType::use_after_destroy : type;
}

constexpr std::string_view name_of(Severity severity) {
  if (severity == Severity::leak) return "leak";
  return severity == Severity::error ? "error" : "warning";
}

constexpr std::optional<FindingType> finding_type_named(std::string_view name) {
  for (const FindingTypeRow& row : kFindingTypes) {
    if (row.name == name) return row.type;
  }
  return std::nullopt;
}

}  // namespace zeleak
