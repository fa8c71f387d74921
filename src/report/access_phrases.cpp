#include "report/access_phrases.hpp"

#include <fmt/format.h>

#include "analysis/words.hpp"
#include "os/unicode.hpp"
#include "symbols/names.hpp"

namespace zeleak {
namespace {

using channel::By;
using channel::Problem;

// "a 4000-byte", "an 80-byte"
std::string a_size_of(std::uint64_t bytes) {
  const std::string digits = std::to_string(bytes);
  const bool is_eleven_or_eighteen = digits.size() % 3 == 2 && (digits.starts_with("11") || digits.starts_with("18"));
  return fmt::format("{} {}-byte", digits.starts_with('8') || is_eleven_or_eighteen ? "an" : "a", digits);
}

// The type of a lambda is long, and says only which function it is written in.
std::string words_for_kernel(std::string_view name) {
  const std::string bare = bare_name(name);
  const std::size_t lambda = bare.find("::{lambda}");
  if (lambda == std::string::npos) return "kernel " + short_name(name);
  return bare.starts_with("sycl::") ? "a kernel" : "a kernel of " + bare.substr(0, lambda);
}

std::string side_of(const TouchedBytes& access) {
  const auto offset = static_cast<std::uint64_t>(access.offset);
  if (access.offset < 0) return counted(0 - offset, "byte") + " before the start";
  if (offset < access.allocated) return fmt::format("at offset {}, across the end", offset);
  return offset == access.allocated ? "just past the end"
                                    : counted(offset - access.allocated, "byte") + " past the end";
}

std::string target_of(const TouchedBytes& access, std::string_view noun) {
  const std::string allocation = fmt::format("{} {}", a_size_of(access.allocated), noun);
  switch (*access.problem) {
    case Problem::out_of_bounds:
      return fmt::format("{} of {}", side_of(access), allocation);
    case Problem::out_of_local_bounds:
      return fmt::format("{} of {} of local memory", side_of(access), counted(access.allocated, "byte"));
    case Problem::freed:
      return fmt::format("at offset {} of {} that was freed", access.offset, allocation);
    case Problem::uninitialized:
      return fmt::format("at offset {} of {}, which nothing has written", access.offset, allocation);
    case Problem::device_memory:
      return fmt::format("at offset {} of {} in device memory", access.offset, allocation);
    case Problem::null_pointer:
      return "through a null pointer";
    case Problem::host_memory:
      return "in ordinary host memory";
    default:
      return "at an address that is not mapped";
  }
}

std::string words_for_toucher(By by, std::string_view kernel) {
  constexpr std::string_view kWords[] = {"", "a copy", "a fill", "the host"};
  return by == By::kernel ? printable(words_for_kernel(kernel)) : std::string(kWords[static_cast<std::size_t>(by)]);
}

std::string conflict_headline(const Finding& finding, const TouchedBytes::Earlier& earlier) {
  const TouchedBytes& access = *finding.access;
  const auto verb = [](bool is_write) { return is_write ? "writes" : "reads"; };
  const std::string memory =
      access.allocated == 0 ? "host memory" : fmt::format("{} {}", a_size_of(access.allocated), noun_of(finding.kind));
  const std::string other = fmt::format("{} {}", words_for_toucher(earlier.by, earlier.kernel), verb(earlier.is_write));
  const std::string head = fmt::format(
      "{}{}", name_of(finding.type), finding.amount.count == 1 ? "" : fmt::format(", {} times", finding.amount.count));
  if (access.problem == Problem::changed) {
    return fmt::format("{}: the {} of {} was changed or freed before the wait", head,
                       access.is_write ? "destination" : "source", printable(finding.function));
  }
  if (access.problem == Problem::freed_under_it) {
    return fmt::format("{}: {} frees {} that {}", head, printable(finding.function), memory, other);
  }
  return fmt::format("{}: {} {} {} that {}{}", head, words_for_toucher(access.by, access.kernel), verb(access.is_write),
                     memory, other, access.allocated == 0 ? "" : fmt::format(", at offset {}", access.offset));
}

}  // namespace

std::string access_headline(const Finding& finding) {
  const TouchedBytes& access = *finding.access;
  if (access.earlier) return conflict_headline(finding, *access.earlier);
  const std::string_view type = name_of(finding.type);
  const std::string_view verb = access.is_write ? "write" : "read";
  const std::string target = target_of(access, noun_of(finding.kind));
  if (access.by == By::host) return fmt::format("{}: the host {}s {}", type, verb, target);
  const bool repeats = access.by != By::kernel && finding.amount.count != 1;
  return fmt::format("{} in {}{}: {}{} {}", type,
                     printable(access.by == By::kernel ? words_for_kernel(access.kernel) : finding.function),
                     repeats ? fmt::format(", {} times", finding.amount.count) : "",
                     access.size == 0 ? "" : fmt::format("{}-byte ", access.size), verb, target);
}

std::string work_items_of(const Finding& finding) {
  if (!is_seen_by_simulator(finding) || !finding.access->has_work_item()) return "";
  return fmt::format("by work-item ({}){}", fmt::join(finding.access->work_item, ", "),
                     finding.amount.count > 1 ? fmt::format(", and {} more", finding.amount.count - 1) : "");
}

std::string checked_launches(const Report& report) {
  ledger::Launches all;
  for (const Process& process : report.processes) {
    all = {all.checked + process.launches.checked, all.unchecked + process.launches.unchecked};
  }
  const std::uint64_t total = all.checked + all.unchecked;
  if (total == 0) return "";
  return fmt::format("{}{} kernel launch{} checked", all.unchecked == 0 ? "" : fmt::format("{} of ", all.checked),
                     total, total == 1 ? "" : "es");
}

}  // namespace zeleak
