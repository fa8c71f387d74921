#include "report/hints.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "analysis/words.hpp"
#include "api/catalogue.hpp"
#include "os/unicode.hpp"
#include "symbols/libraries.hpp"

namespace zeleak {
namespace {

using channel::By;
using channel::Problem;

std::string hint_for_overrun(const TouchedBytes& access) {
  const auto offset = static_cast<std::uint64_t>(access.offset);
  if (access.offset < 0 || access.size == 0) return "";
  if (access.by != By::kernel) {
    if (offset >= access.allocated) return "";
    return fmt::format("only {} fit there; check whether the size is in bytes or in elements",
                       counted(access.allocated - offset, "byte"));
  }
  if (offset % access.size != 0) return "";
  const std::uint64_t index = offset / access.size;
  const std::uint64_t room = access.allocated / access.size;
  if (access.work_item == std::array<std::uint64_t, 3>{index, 0, 0}) {
    return fmt::format("the range has more work-items than the {} such values that fit; skip those from {} on", room,
                       room);
  }
  return fmt::format("there is room for {} such values, and this is index {}", room, index);
}

std::string hint_for_access(const TouchedBytes& access) {
  switch (access.problem.value_or(Problem::out_of_bounds)) {
    case Problem::out_of_bounds:
    case Problem::out_of_local_bounds:
      return hint_for_overrun(access);
    case Problem::uninitialized:
      return "fill the allocation first, or make the kernel that writes it cover these bytes";
    case Problem::device_memory:
      return "copy the data to the host first, or allocate it as shared memory";
    case Problem::host_memory:
      return "copy the data into a device allocation, or allocate it as shared or host USM";
    case Problem::null_pointer:
      return "an allocation that failed, or has no bytes, gives a null pointer";
    case Problem::changed:
      return "keep that memory alive and unchanged until you have waited for the copy";
    case Problem::unordered:
      return access.by == By::host ? "wait for that command's event, or for its queue, before this line"
                                   : "make this command depend on that one's event, or give both to one in-order queue";
    default:
      return "";
  }
}

std::string hint_for_leak(const Finding& finding) {
  if (!finding.fails_gate() || finding.live_when_ended || finding.ownership == Ownership::kept) return "";
  if (!finding.held_by.empty()) return "delete that reference once the array is no longer needed";
  // What a library has made for Python, or SYCL for itself, is not the user's to release.
  const auto is_in_library = [](const Frame& frame) {
    return frame.part_of == PartOf::package || library_of(frame) == Library::sycl_adapter;
  };
  const Frame* own = user_frame(finding.stack);
  if (finding.lost_reference || own == nullptr || std::any_of(finding.stack.data(), own, is_in_library)) return "";
  if (finding.kind == Kind::sycl_usm) return "pass it to sycl::free once its last command has finished";
  if (finding.kind == Kind::pool_block) return "give it back to its pool";
  if (has(finding.kind, trait::counts_references)) {
    return "a copy of this object is never destroyed; look for a new with no delete, or a cycle of shared pointers";
  }
  const auto rows = lifetime_functions();
  const auto release = std::ranges::find_if(
      rows, [&](const Function& row) { return row.role == Role::release && row.kind == finding.kind; });
  const bool is_known = release != rows.end() && layer_of(finding.kind) == Layer::level_zero;
  return is_known ? fmt::format("release it with {}, on every path", release->name) : "";
}

}  // namespace

std::string hint_for(const Finding& finding) {
  switch (finding.type) {
    case FindingType::leak:
      return hint_for_leak(finding);
    case FindingType::double_destroy:
      return "release it only once; a class that owns it may have been copied";
    case FindingType::use_after_destroy:
    case FindingType::dangling_argument:
      return "release it only after its last use";
    case FindingType::released_in_flight:
      return "wait for that work before this release";
    case FindingType::interior_free:
      return "free the pointer that the allocation returned";
    case FindingType::parent_destroyed_first:
      return "release objects in the opposite order to that in which they were made";
    case FindingType::wrong_context:
      return "use the context that it was made in";
    case FindingType::late_destroy:
      return "release it before main returns, and not in the destructor of a global";
    case FindingType::growth:
      return "something keeps what this line makes; look for a list or a cache with no bound";
    default:
      return finding.access ? hint_for_access(*finding.access) : "";
  }
}

std::vector<std::string> missing_debug_info(const Report& report) {
  std::set<std::string> modules;
  for (const Finding& finding : report.findings) {
    const Frame* frame = finding.is_open_and_unheld() ? user_frame(finding.stack) : nullptr;
    if (frame == nullptr || !frame->file.empty() || frame->module.empty() || !runtime_of(*frame).empty()) continue;
    // A note may already say that it was rebuilt or deleted, or cannot be read.
    const auto is_about_it = [&](const std::string& note) { return note.starts_with(frame->module.str() + " "); };
    if (std::ranges::none_of(report.notes, is_about_it)) modules.insert(frame->module.str());
  }
  std::vector<std::string> sentences;
  sentences.reserve(modules.size());
  for (const std::string& module : modules) {
    sentences.push_back(printable(module) + " has no debug info; build it with -g to see its lines");
  }
  return sentences;
}

}  // namespace zeleak
