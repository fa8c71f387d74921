#include "analysis/sites.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "options/rules.hpp"
#include "os/text.hpp"
#include "symbols/names.hpp"

namespace zeleak {
namespace {

// Without the path, which differs from one checkout to the next.
std::string_view python_module_of(std::string_view file) {
  const std::string_view name = base_name(file);
  const bool is_package = (name == "__init__.py" || name == "__main__.py") && name.size() < file.size();
  return is_package ? base_name(file.substr(0, file.size() - name.size() - 1)) : name;
}

std::string bare_name_of(const Frame& frame) {
  return frame.language == Language::python ? frame.function.str() : bare_name(frame.function);
}

std::string key_of_call(const Finding& finding) {
  return fmt::format("{} {} {} {} {};", name_of(finding.type), name_of(finding.severity()), name_of(finding.kind),
                     SharedText(finding.function).number(), SharedText(finding.pool).number());
}

// By line where there is one: an unrolled loop is one site. Keys are compared only within one process, so they hold the
// numbers of texts, which are far shorter than the texts.
void add_frame(std::string& key, SharedText function, const Frame& frame) {
  const bool has_file = frame.line != 0 || frame.language == Language::python;
  const SharedText place = has_file ? frame.file : SharedText(base_name(frame.module));
  const std::array<std::uint64_t, 2> words{std::uint64_t{function.number()} << 32 | place.number(),
                                           frame.line != 0 ? frame.line : frame.offset};
  key.append(reinterpret_cast<const char*>(words.data()), sizeof words);
}

}  // namespace

void mark_allocators(Report& report, std::span<const std::string> patterns) {
  const auto is_named = [&](const Frame& frame) {
    return std::ranges::any_of(patterns, [&](const std::string& pattern) {
      // A bare name must not match a parameter's type, nor the function that a lambda is written in.
      return pattern_matches(pattern, bare_name_of(frame)) ||
             (contains(pattern, "(") &&
              (pattern_matches(pattern, frame.function) || pattern_matches(pattern, short_name(frame.function))));
    });
  };
  const auto is_pytorchs = [](const Frame& frame) { return library_of_module(frame.module) == Library::pytorch; };
  const auto mark = [&](Kind kind, Stack& stack) {
    auto end = std::find_if(stack.rbegin(), stack.rend(), is_named).base();
    if (kind == Kind::pool_block && !stack.empty()) {
      end = std::max(end, std::find_if_not(stack.begin() + 1, stack.end(), is_pytorchs));
    }
    for (auto frame = stack.begin(); frame != stack.end(); ++frame) frame->in_allocator = frame < end;
  };
  for_each_stack(report, mark);
}

std::string path_key(const Finding& finding) {
  std::string key = key_of_call(finding);
  for (const Frame& frame : finding.stack) add_frame(key, frame.function, frame);
  return key;
}

std::string site_key(const Finding& finding) {
  std::string key = key_of_call(finding);
  bool has_own = false;
  for (const Frame& frame : finding.stack) {
    if (!runtime_of(frame).empty()) continue;
    // The instantiations of a template share their lines.
    add_frame(key, frame.line != 0 && contains(frame.function, "<") ? SharedText(bare_name_of(frame)) : frame.function,
              frame);
    has_own = true;
  }
  return has_own ? key : path_key(finding);
}

bool is_command_of_queue(std::string_view function) {
  constexpr std::string_view kClass = "sycl::queue::";
  constexpr std::string_view kCommands[] = {"memcpy",
                                            "copy",
                                            "memset",
                                            "fill",
                                            "prefetch",
                                            "mem_advise",
                                            "parallel_for",
                                            "single_task",
                                            "ext_oneapi_memcpy2d",
                                            "ext_oneapi_copy2d",
                                            "ext_oneapi_memset2d",
                                            "ext_oneapi_fill2d",
                                            "ext_oneapi_graph"};
  return function.starts_with(kClass) && std::ranges::count(kCommands, function.substr(kClass.size())) != 0;
}

std::string fingerprint(const Finding& finding) {
  std::string place;
  if (const Frame* frame = user_frame(finding.stack)) {
    place = frame->function.empty() ? base_name(frame->module) : bare_name_of(*frame);
    if (frame->language == Language::python) place += fmt::format(" {}", python_module_of(frame->file));
  }
  std::uint64_t hash = 0xcbf29ce484222325;  // FNV-1a: std::hash may differ from one build to the next
  for (const char letter : fmt::format("{} {} {} {}", name_of(finding.type), name_of(finding.kind),
                                       general_name_of(finding.function), place)) {
    hash = (hash ^ static_cast<std::uint8_t>(letter)) * 0x100000001b3;
  }
  return fmt::format("{:016x}", hash);
}

}  // namespace zeleak
