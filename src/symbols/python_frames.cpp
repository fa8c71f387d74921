#include "symbols/python_frames.hpp"

#include <algorithm>
#include <array>

#include "api/runtimes.hpp"
#include "os/text.hpp"
#include "os/unicode.hpp"

namespace zeleak {
namespace {

bool is_python(const Frame& frame) { return frame.language == Language::python; }
bool is_in_package(std::string_view path) {
  return contains(path, "/site-packages/") || contains(path, "/dist-packages/");
}

bool runs_tests(std::string_view path) {
  return std::ranges::any_of(std::array{"-packages/_pytest/", "-packages/pytest/", "-packages/pluggy/"},
                             [&](const char* folder) { return contains(path, folder); });
}

PartOf part_of_python_frame(std::string_view file) {
  if (is_in_package(file) || contains(file, "/python/zeleak/")) return PartOf::package;
  // The scripts that pip writes, such as bin/pytest, only call a package.
  const std::string_view name = base_name(file);
  const bool is_launcher = file.substr(0, file.size() - name.size()).ends_with("/bin/") && !name.ends_with(".py");
  const bool is_standard =
      file.starts_with("<frozen ") || contains(file, "/lib/python3.") || contains(file, "/lib64/python3.");
  return is_standard || is_launcher ? PartOf::python : PartOf::program;
}

PartOf part_of_native_frame(const Frame& frame, bool is_called_by_package) {
  if (is_in_interpreter(frame)) return PartOf::python;
  // conda and oneAPI put a package's libraries elsewhere. The user's own extension has debug info, or is called by
  // Python.
  const bool is_beside = !product_of_module(frame.module).empty() || (is_called_by_package && frame.file.empty());
  return is_in_package(frame.module) || is_beside ? PartOf::package : PartOf::program;
}

}  // namespace

bool is_in_interpreter(const Frame& frame) {
  return library_of_module(frame.module) == Library::python || base_name(frame.module) == "python" ||
         contains(frame.module, "/lib-dynload/") || frame.function.starts_with("_Py");
}

Stack with_python_frames(Stack native, std::span<const ledger::SourceFrame> python) {
  if (python.empty()) return native;
  Stack stack;
  auto next = python.begin();
  const auto add_one_call = [&] {
    for (bool is_entry = false; next != python.end() && !is_entry; ++next) {
      stack.push_back({valid_utf8(next->function), valid_utf8(next->file), next->line, "", 0, Language::python});
      is_entry = next->is_entry;
    }
  };
  // Frames are left over if the native stack was cut short, or a part of the loop has no symbol. In a stack that is
  // whole, they go before the last frame of the loop, or failing that before the interpreter's first.
  const auto is_loop = [](const Frame& frame) { return frame.function.starts_with("_PyEval_EvalFrameDefault"); };
  const auto last_loop = std::find_if(native.rbegin(), native.rend(), is_loop);
  const bool is_whole = std::any_of(native.rbegin(), last_loop, [](const Frame& frame) {
    return frame.function.starts_with("__libc_start") || frame.function == "start_thread" || frame.function == "_start";
  });
  const auto rest = !is_whole                    ? native.end()
                    : last_loop != native.rend() ? std::prev(last_loop.base())
                                                 : std::ranges::find_if(native, is_in_interpreter);
  for (auto frame = native.begin();; ++frame) {
    while (frame == rest && next != python.end()) add_one_call();
    if (frame == native.end()) break;
    if (is_loop(*frame)) add_one_call();
    stack.push_back(*frame);
  }
  mark_pythons_parts(stack);
  return stack;
}

void mark_pythons_parts(Stack& stack) {
  if (std::ranges::none_of(stack, is_python)) return;
  // The interpreter may be linked into a program of any name, whose own frames then differ by having debug info.
  const auto loop =
      std::ranges::find_if(stack, [](const Frame& frame) { return frame.function.starts_with("_PyEval_"); });
  const SharedText interpreter = loop == stack.end() ? SharedText() : loop->module;
  bool is_called_by_package = false;
  for (auto frame = stack.rbegin(); frame != stack.rend() && frame->language != Language::kernel; ++frame) {
    frame->part_of =
        is_python(*frame) ? part_of_python_frame(frame->file) : part_of_native_frame(*frame, is_called_by_package);
    if (!is_python(*frame) && frame->module == interpreter && frame->file.empty()) frame->part_of = PartOf::python;
    is_called_by_package = !is_python(*frame) && frame->part_of == PartOf::package;
  }
  // Where the whole program is a package, as a server or an installed test suite is, its lines are the ones to show.
  for (const PartOf part : {PartOf::program, PartOf::package, PartOf::python}) {
    bool found = false;
    for (Frame& frame : stack) {
      if (!is_python(frame) || frame.part_of != part || runs_tests(frame.file)) continue;
      frame.part_of = PartOf::program;
      found = true;
    }
    if (found) return;
  }
}

Stack without_python_frames(Stack stack) {
  std::erase_if(stack, is_python);
  for (Frame& frame : stack) frame.part_of = PartOf::program;
  return stack;
}

}  // namespace zeleak
