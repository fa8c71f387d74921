#include "report/memory_phrases.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "os/unicode.hpp"
#include "report/phrases.hpp"

namespace zeleak {

std::string what_of(const MemoryUser& user) {
  if (user.usage == Usage::used) return objects_of(as_finding(user));
  if (user.usage == Usage::rest) return "from other sites";
  return user.kind == Kind::pool_block ? fmt::format("idle in pool \"{}\"", printable(user.pool))
                                       : "idle in SYCL's pool";
}

std::string origin_of(const MemoryUser& user) {
  return origin_and_caller_of(user.stack) + (user.labels.empty() ? "" : ", " + during(user.labels));
}

std::string headline(const PeakOf& peak, const Report& report) {
  return fmt::format("peak of {} {}{}", byte_size(peak.peak->bytes), on_device(peak.peak->device),
                     report.processes.size() == 1 ? "" : ", in " + name_of(*peak.process));
}

std::vector<std::string> user_lines(std::span<const MemoryUser> users, std::size_t most, std::string_view sign) {
  std::vector<MemoryUser> shown(users.begin(), users.end());
  keep_largest(shown, most);
  std::size_t width = 0;
  for (const MemoryUser& user : shown) width = std::max(width, what_of(user).size());
  std::vector<std::string> lines;
  for (const MemoryUser& user : shown) {
    const std::string size = fmt::format("{}{}", sign, byte_size(user.amount.bytes));
    lines.push_back(user.usage != Usage::used
                        ? fmt::format("    {:>11}  {}", size, what_of(user))
                        : fmt::format("    {:>11}  {:<{}}   {}", size, what_of(user), width, origin_of(user)));
  }
  return lines;
}

std::string peak_changes(const Report& before, const Report& after) {
  constexpr std::size_t kMostSites = 5;
  const auto has_peaks = [](const Report& report) {
    return std::ranges::any_of(report.processes, [](const Process& process) { return process.peaks.has_value(); });
  };
  if (!has_peaks(before) || !has_peaks(after)) return "";
  std::map<std::optional<unsigned>, std::pair<Peak, Peak>> by_device;
  for (const PeakOf& old : highest_peaks(before)) by_device[old.peak->device].first = *old.peak;
  for (const PeakOf& now : highest_peaks(after)) by_device[now.peak->device].second = *now.peak;

  std::string text;
  for (const auto& [device, peaks] : by_device) {
    const auto& [old, now] = peaks;
    text += fmt::format("zeleak: the peak {} ", on_device(device));
    if (old.bytes == now.bytes) {
      text += fmt::format("stayed at {}\n", byte_size(now.bytes));
      continue;
    }
    const bool rose = now.bytes > old.bytes;
    text += fmt::format("{} by {}, from {} to {}\n", rose ? "rose" : "fell",
                        byte_size(rose ? now.bytes - old.bytes : old.bytes - now.bytes), byte_size(old.bytes),
                        byte_size(now.bytes));
    const auto changes = rose ? gains_at_peak(old.sites, now.sites) : gains_at_peak(now.sites, old.sites);
    for (const std::string& line : user_lines(changes, kMostSites, rose ? "+" : "-")) text += line + "\n";
  }
  return text;
}

}  // namespace zeleak
