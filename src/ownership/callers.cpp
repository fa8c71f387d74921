#include "ownership/callers.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "symbols/libraries.hpp"
#include "symbols/python_frames.hpp"

namespace zeleak::ownership {
namespace {

struct Clue {
  std::string_view function;
  Purpose purpose;
  std::optional<Kind> only;
};

// Each purpose has a function that libsycl exports, so a library with no symbol table shows it too.
constexpr Clue kClues[] = {{"DeviceGlobal", Purpose::context},
                           {"device_image_impl::get_spec_const_buffer", Purpose::context},
                           {"exec_graph_impl::", Purpose::graph},
                           {"graph_mem_pool::", Purpose::graph},
                           {"modifiable_command_graph::finalize", Purpose::graph},
                           {"executable_command_graph::", Purpose::graph},
                           {"handler::finalize", Purpose::context, Kind::sycl_usm},
                           {"default_context", Purpose::default_context, Kind::sycl_context},
                           {"getDefaultOrNew", Purpose::default_context, Kind::sycl_context},
                           {"queue::queue", Purpose::default_context, Kind::sycl_context},
                           {"kernel_bundle_impl", Purpose::bundle},
                           {"build_impl", Purpose::bundle},
                           {"link_impl", Purpose::bundle},
                           {"make_kernel_bundle", Purpose::bundle}};

Purpose purpose_in(const Stack& stack, Kind kind) {
  const auto caller = caller_of_sycl(stack);
  const auto any = [&](auto test) { return std::any_of(stack.begin(), caller, test); };
  const auto passes = [&](std::string_view function) {
    // Without the parameters, whose types say nothing about the function.
    return any(
        [&](const Frame& frame) { return frame.function.str().find(function) < frame.function.str().find('('); });
  };
  if (any([](const Frame& frame) { return library_of(frame) == Library::sycl_allocator; })) return Purpose::allocator;
  for (const Clue& clue : kClues) {
    if (clue.only.value_or(kind) == kind && passes(clue.function)) return clue.purpose;
  }
  if (caller == stack.end()) {
    const bool is_whole = !stack.empty() && library_of_module(stack.back().module) == Library::system;
    return is_whole ? Purpose::runtime_thread : Purpose::cut_off;
  }
  if (passes("detail::Scheduler::") || passes("Command::")) return Purpose::scheduler;
  const bool lacks_names =
      any([](const Frame& frame) { return frame.function.empty() && base_name(frame.module).starts_with("libsycl"); });
  return lacks_names ? Purpose::unnamed : Purpose::program;
}

}  // namespace

Caller caller_in(const Stack& stack, Kind kind) {
  const Frame* own = user_frame(stack);
  const Frame frame = own != nullptr ? *own : Frame{};
  return {purpose_in(stack, kind), fmt::format("{} {} {}", frame.module.number(), frame.file.number(),
                                               frame.line != 0 ? frame.line : frame.offset)};
}

bool skips_frames(const Stack& exit_stack) {
  // The outermost frame is the program's _start, named or not. Python has freed its objects before it calls exit().
  const auto caller =
      std::ranges::find_if(exit_stack, [](const Frame& frame) { return library_of(frame) != Library::system; });
  return exit_stack.end() - caller > 1 && !is_in_interpreter(*caller) && !caller->function.starts_with("Py_");
}

}  // namespace zeleak::ownership
