#include "tracking/checks/sycl_launches.hpp"

#include <algorithm>
#include <cstring>
#include <mutex>

#include "os/text.hpp"

namespace zeleak::tracking {
namespace {

using KernelArgument = SyclThread::KernelArgument;
using ledger::Operand;

// Of the type whose mangled name starts with this letter (Itanium C++ ABI, 5.1.5).
std::uint8_t bytes_of_type(char letter) {
  constexpr std::string_view kByLogarithm[] = {"bcah", "st", "ijfw", "lmxydP"};
  for (unsigned i = 0; i < std::size(kByLogarithm); ++i) {
    if (contains(kByLogarithm[i], {&letter, 1})) return static_cast<std::uint8_t>(1U << i);
  }
  return 0;
}

void put_argument(SyclThread& thread, std::uint32_t index, const KernelArgument& argument) {
  constexpr std::uint32_t kMost = 1024;
  if (index >= kMost) return;
  if (index >= thread.kernel_arguments.size()) thread.kernel_arguments.resize(index + 1);
  thread.kernel_arguments[index] = argument;
}

KernelArgument by_value(const void* value, std::uint64_t bytes) {
  return {value != nullptr && bytes >= sizeof(std::uint64_t) ? read_at<std::uint64_t>(value) : 0, bytes, false};
}

// From SYCL 2026, a launch has its arguments with it.
void take_arguments(SyclThread& thread, const SyclCall& call) {
  // ur_exp_kernel_arg_properties_t
  struct Properties {
    std::uint64_t type_and_next[2];
    std::uint32_t type;
    std::uint32_t index;
    std::uint64_t size;
    const void* value[2];
  };
  constexpr std::uint32_t kValue = 0;
  constexpr std::uint32_t kPointer = 1;
  constexpr int kCount = 6;
  const auto* first = call.at<const Properties*>(kCount + 1);
  for (const Properties& each : std::span(first, first == nullptr ? 0 : call.at<std::uint32_t>(kCount))) {
    if (each.type == kValue) put_argument(thread, each.index, by_value(each.value[0], each.size));
    if (each.type == kPointer) {
      put_argument(thread, each.index, {reinterpret_cast<std::uintptr_t>(each.value[0]), 8, true});
    }
  }
}

// A size that does not fit into 64 bits fits no allocation either.
std::uint64_t bytes_in(std::uint64_t elements, std::uint64_t each) {
  std::uint64_t bytes = 0;
  return __builtin_mul_overflow(elements, each, &bytes) ? UINT64_MAX / 2 : bytes;
}

// The least that the pattern can have, in a structure that also has a pointer, and padding.
std::uint64_t least_pattern_in(std::uint64_t structure) {
  constexpr std::uint64_t kPointerAndPadding = 15;
  if (structure % 16 == 0 && structure > 16) return structure / 2;
  return std::max(structure, kPointerAndPadding + 1) - kPointerAndPadding;
}

// The arguments are what the lambdas in sycl/handler.hpp capture, in the order of their first use. False if they are
// not as expected.
bool add_accesses(const MemoryKernel& kernel, std::span<const KernelArgument> arguments, const SyclCall& call,
                  std::vector<Pointer>& pointers) {
  constexpr int kGlobalSize = 4;
  const auto add = [&](std::size_t index, std::uint64_t elements, std::uint64_t each, Operand operand) {
    pointers.push_back({.address = arguments[index].word,
                        .bytes = bytes_in(elements, each),
                        .operand = operand,
                        .kernel = call.at(1)});
  };
  const auto in_rows = [&](std::size_t height_at, std::size_t pitch_at) {
    const std::uint64_t height = arguments[height_at].word;
    const std::uint64_t width = arguments[height_at + 1].word;
    return height == 0 || width == 0 ? 0 : bytes_in(height - 1, arguments[pitch_at].word) + width;
  };
  if (kernel.command == FunctionId::urEnqueueUSMFill && arguments.size() == 2 &&
      arguments[0].is_pointer != kernel.is_rounded) {
    const std::uint64_t each = kernel.element_bytes != 0 ? kernel.element_bytes : least_pattern_in(arguments[1].bytes);
    kernel.is_rounded ? add(1, arguments[0].word, each, Operand::memory)
                      : add(0, *call.at<const std::uint64_t*>(kGlobalSize), arguments[1].bytes, Operand::memory);
  } else if (kernel.command == FunctionId::urEnqueueUSMFill2D && arguments.size() == 7 && arguments[0].is_pointer) {
    add(0, in_rows(3, 5), arguments[6].bytes, Operand::memory);
  } else if (kernel.command == FunctionId::urEnqueueUSMMemcpy2D && arguments.size() == 8 && arguments[1].is_pointer) {
    const std::uint64_t each = std::max<std::uint64_t>(kernel.element_bytes, 1);
    add(0, in_rows(4, 6), each, Operand::destination);
    add(1, in_rows(4, 7), each, Operand::source);
  } else {
    return false;
  }
  return true;
}

}  // namespace

std::optional<MemoryKernel> MemoryKernel::named(std::string_view name) {
  // The name of the function that the lambda is in or, with -fno-sycl-unnamed-lambda, of a class.
  constexpr std::pair<std::string_view, FunctionId> kMarks[] = {
      {"7handler4fillI", FunctionId::urEnqueueUSMFill},
      {"9__usmfillI", FunctionId::urEnqueueUSMFill},
      {"7handler29commonUSMFill2DFallbackKernelI", FunctionId::urEnqueueUSMFill2D},
      {"11__usmfill2dI", FunctionId::urEnqueueUSMFill2D},
      {"7handler29commonUSMCopy2DFallbackKernelI", FunctionId::urEnqueueUSMMemcpy2D},
      {"13__usmmemcpy2dI", FunctionId::urEnqueueUSMMemcpy2D}};
  for (const auto& [mark, command] : kMarks) {
    const std::size_t at = name.find(mark);
    if (at == std::string_view::npos || at + mark.size() == name.size()) continue;
    // The fill of an accessor has a function of the same name, which takes no void pointer.
    if (mark == kMarks[0].first && !contains(name, "EEvPvRK")) continue;
    const bool is_rounded = contains(name, "RoundedRangeKernel") || contains(name, "__pf_kernel_wrapper");
    return MemoryKernel{command, bytes_of_type(name[at + mark.size()]), is_rounded};
  }
  return std::nullopt;
}

void MemoryKernels::note_created(std::uint64_t kernel, std::string_view name) {
  const auto known = MemoryKernel::named(name);
  const std::lock_guard lock(lock_);
  kernels_.erase(kernel);
  if (known) kernels_.emplace(kernel, *known);
  has_any_.store(!kernels_.empty(), std::memory_order_relaxed);
}

std::optional<MemoryKernel> MemoryKernels::find(std::uint64_t kernel) {
  if (!has_any_.load(std::memory_order_relaxed)) return std::nullopt;
  const std::lock_guard lock(lock_);
  const auto known = kernels_.find(kernel);
  return known != kernels_.end() ? std::optional(known->second) : std::nullopt;
}

void set_sycl_argument(SyclThread& thread, const SyclCall& call) {
  if (std::exchange(thread.kernel, call.at(0)) != call.at(0)) thread.kernel_arguments.clear();
  const bool is_pointer = id_of(*call.row) == FunctionId::urKernelSetArgPointer;
  put_argument(thread, call.at<std::uint32_t>(1),
               is_pointer ? KernelArgument{call.at(3), 8, true} : by_value(call.at<const void*>(4), call.at(2)));
}

std::optional<FunctionId> add_pointers_of_launch(SyclThread& thread, MemoryKernels& kernels, const SyclCall& call,
                                                 std::vector<Pointer>& pointers) {
  const std::uint64_t kernel = call.at(1);
  const FunctionId function = id_of(*call.row);
  std::vector<KernelArgument>& arguments = thread.kernel_arguments;
  if (std::exchange(thread.kernel, 0) != kernel) arguments.clear();
  if (function == FunctionId::urEnqueueKernelLaunchWithArgsExp ||
      function == FunctionId::urCommandBufferAppendKernelLaunchWithArgsExp) {
    take_arguments(thread, call);
  }
  if (const auto own = kernels.find(kernel); own && add_accesses(*own, arguments, call, pointers)) return own->command;
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    if (arguments[i].is_pointer) pointers.push_back(argument_of(kernel, i, arguments[i].word));
  }
  return std::nullopt;
}

}  // namespace zeleak::tracking
