// Kernels, their arguments and their launches.
#include <bit>

#include "simulator/core/notes.hpp"
#include "simulator/driver/answers.hpp"
#include "simulator/driver/lists.hpp"
#include "simulator/driver/machine.hpp"
#include "simulator/driver/modules.hpp"
#include "simulator/driver/transfers.hpp"

namespace zesim {
namespace {

using Form = spirv::Parameter::Form;

// Of a kernel whose module cannot be read. SYCL checks the indexes of arguments against it.
constexpr std::uint32_t kAssumedArguments = 256;

struct Kernel {
  static constexpr std::string_view kKind = "kernel";
  std::string name;
  std::optional<spirv::Kernel> declared;
  std::shared_ptr<Program> program;  // both if it executes
  std::shared_ptr<opencl::Kernel> code;
  bool is_usm_fill = false;
  opencl::Launch next;
  ze_kernel_indirect_access_flags_t indirect_access = 0;
  std::uint32_t undeclared_arguments = kAssumedArguments;
};

// A GPU binary describes its kernels in YAML. oneMKL sets as many arguments as it is told that there are.
std::uint32_t arguments_in_binary(std::string_view binary, const std::string& kernel) {
  constexpr std::string_view kIndex = "arg_index:";
  const auto list = binary.find("kernels:");
  const auto start = std::min(binary.find(' ' + kernel + '\n', list), binary.find('"' + kernel + '"', list));
  if (start == std::string_view::npos) return kAssumedArguments;
  const std::string section(binary.substr(start, binary.find("- name:", start) - start));
  std::uint32_t count = 0;
  for (auto at = section.find(kIndex); at != std::string::npos; at = section.find(kIndex, at + 1)) {
    count = std::max(count, static_cast<std::uint32_t>(std::strtoul(&section[at + kIndex.size()], nullptr, 10)) + 1);
  }
  return count;
}

// By the kernel's own class, or by the lambda in sycl::handler::fill(void*, const T&, size_t).
bool names_usm_fill(std::string_view name) {
  const auto has = [&](std::string_view part) { return name.find(part) != std::string_view::npos; };
  return has("9__usmfillI") || (has("7handler4fillI") && has("EEvPvRKT_mE"));
}

ze_result_t create_kernel(ze_module_handle_t handle, const ze_kernel_desc_t* description, ze_kernel_handle_t* out) {
  if (description == nullptr || description->pKernelName == nullptr) return kBadPointer;
  const Module& owner = state_of<Module>(handle);
  if (owner.awaits_link) return ZE_RESULT_ERROR_INVALID_MODULE_UNLINKED;
  Kernel kernel{description->pKernelName};
  if (!owner.interface) {
    if (!owner.sources.empty()) {
      kernel.undeclared_arguments = arguments_in_binary(owner.sources.front().code, kernel.name);
    }
    return create(out, std::move(kernel));
  }

  const auto found = owner.interface->kernels.find(kernel.name);
  if (found == owner.interface->kernels.end()) return ZE_RESULT_ERROR_INVALID_KERNEL_NAME;
  kernel.declared = found->second;
  for (const auto& parameter : found->second.parameters) {
    kernel.next.arguments.push_back({parameter.form, std::string(parameter.size, '\0')});
  }
  kernel.is_usm_fill = names_usm_fill(kernel.name) && kernel.next.arguments.size() == 2;
  try {
    kernel.program = owner.program;
    if (owner.program) kernel.code = owner.program->find_kernel(kernel.name);
  } catch (const opencl::Error& error) {
    note("the simulator could not make the kernel " + kernel.name + ": " + error.what());
    return ZE_RESULT_ERROR_INVALID_KERNEL_NAME;
  }
  return create(out, std::move(kernel));
}

// A null value is zeros, or for local memory its size.
ze_result_t set_argument(ze_kernel_handle_t handle, std::uint32_t index, std::size_t size, const void* value) {
  Kernel& kernel = state_of<Kernel>(handle);
  if (!kernel.declared) return kOk;
  if (index >= kernel.next.arguments.size()) return kBadArgument;  // as the GPU driver does
  if (!kernel.code && !kernel.is_usm_fill) return kOk;
  opencl::Argument& argument = kernel.next.arguments[index];
  if (kernel.code && argument.form == Form::image_or_sampler) {
    note_lacking("images and samplers as arguments of kernels that execute");
    return kUnsupported;
  }
  argument.local_bytes = size;
  std::ranges::fill(argument.bytes, '\0');
  if (value != nullptr) std::memcpy(argument.bytes.data(), value, std::min(size, argument.bytes.size()));
  return kOk;
}

std::uint32_t largest_group() {
  return settings().executes_kernels ? opencl::limits().group_size : immortal<opencl::Limits>().group_size;
}

ze_result_t set_group_size(ze_kernel_handle_t handle, std::size_t x, std::size_t y, std::size_t z) {
  const std::size_t limit = largest_group();
  if (std::max({x, y, z}) > limit || x * y * z > limit || x * y * z == 0) {
    return ZE_RESULT_ERROR_INVALID_GROUP_SIZE_DIMENSION;
  }
  return answer(&state_of<Kernel>(handle).next.group, {x, y, z});
}

ze_result_t suggest_group_size(ze_kernel_handle_t handle, const std::array<std::uint32_t, 3>& all,
                               const std::array<std::uint32_t*, 3>& out) {
  const auto& declared = state_of<Kernel>(handle).declared;
  int doublings_left = 8;  // to 256 items
  for (std::size_t i = 0; i < all.size(); ++i) {
    const std::uint32_t required = declared ? declared->required_group_size.at(i) : 0;
    const int doublings = std::min(std::countr_zero(all.at(i)), doublings_left);
    if (answer(out.at(i), required != 0 ? required : 1U << doublings) != kOk) return kBadPointer;
    doublings_left -= doublings;
  }
  return kOk;
}

void describe_kernel(const Kernel& kernel, ze_kernel_properties_t& p) {
  p.numKernelArgs = kernel.undeclared_arguments;
  p.maxSubgroupSize = kernel.code ? opencl::sub_group_size(*kernel.code, {largest_group(), 1, 1}) : 32;
  if (const auto& declared = kernel.declared) {
    p.numKernelArgs = static_cast<std::uint32_t>(declared->parameters.size());
    p.requiredGroupSizeX = declared->required_group_size[0];
    p.requiredGroupSizeY = declared->required_group_size[1];
    p.requiredGroupSizeZ = declared->required_group_size[2];
    p.requiredSubgroupSize = declared->required_sub_group_size;
    if (p.requiredSubgroupSize != 0) p.maxSubgroupSize = p.requiredSubgroupSize;
  }
  p.maxNumSubgroups = largest_group() / std::max(p.maxSubgroupSize, 1U);
  constexpr std::uint32_t kMaxGroupSizeType = 0x10013;
  answer_chained(p.pNext, kMaxGroupSizeType, largest_group());
}

template <class T>
T read_as(std::string_view bytes) {
  T value{};
  bytes.copy(reinterpret_cast<char*>(&value), sizeof value);
  return value;
}

// SYCL's queue::fill is a kernel, which programs take for a copy, so it is done even where none executes. Its arguments
// are the pointer and the pattern; or, when the range is rounded up, the true count and then those two in a struct.
bool fill_usm(const spirv::Kernel& declared, const opencl::Launch& launch, const Transfer& transfer) {
  std::string_view pointer = launch.arguments[0].bytes;
  std::string_view pattern = launch.arguments[1].bytes;
  std::size_t count = launch.group[0] * launch.groups[0];
  if (launch.arguments[0].form != Form::pointer) {
    const auto& members = declared.parameters[1].members;
    if (members.size() != 2) return false;
    count = read_as<std::size_t>(pointer);
    pointer = pattern;
    pattern = pattern.substr(members[1].offset, members[1].size);
  }
  if (!pattern.empty()) transfer.fill(read_as<void*>(pointer), pattern, count * pattern.size());
  return true;
}

ze_result_t run(const Kernel& kernel, const opencl::Launch& launch, const Transfer& transfer) {
  if (!kernel.code) {
    if (!kernel.declared || !fill_usm(*kernel.declared, launch, transfer)) note_skipped_kernel();
    return kOk;
  }
  try {
    kernel.program->run(*kernel.code, kernel.name, launch, transfer.origin());
  } catch (const opencl::Error& error) {
    note("the simulator could not execute the kernel " + kernel.name + ": " + error.what());
    return ZE_RESULT_ERROR_UNKNOWN;
  }
  return kOk;
}

// The counts of an indirect launch are read when its turn comes. All else is taken as it is now.
enum class Counts : std::uint8_t { direct, indirect };

ze_result_t launch(ze_command_list_handle_t list, ze_kernel_handle_t handle, const ze_group_count_t* groups,
                   const Ordering& ordering, Counts counts = Counts::direct) {
  if (groups == nullptr) return kBadPointer;
  const Kernel& state = state_of<Kernel>(handle);
  if (!state.code && !state.is_usm_fill) {
    note_skipped_kernel();
    return append(list, ordering);
  }
  ze_group_count_t now = counts == Counts::direct ? *groups : ze_group_count_t{};
  const Transfer transfer(channel::By::copy);
  return append(list, ordering, [=, kernel = share<Kernel>(handle), work = state.next]() mutable {
    if (counts == Counts::indirect) {
      transfer.copy({reinterpret_cast<char*>(&now), sizeof now}, transfer.source(groups, sizeof now), sizeof now);
    }
    work.groups = {now.groupCountX, now.groupCountY, now.groupCountZ};
    return run(*kernel, work, transfer);
  });
}

// ze_group_size_t has the same three fields. Each argument points to its value; that of local memory is its size.
ze_result_t launch_with(ze_command_list_handle_t list, ze_kernel_handle_t handle, ze_group_count_t groups,
                        ze_group_count_t group, void** values, const Ordering& ordering) {
  ze_result_t result = set_group_size(handle, group.groupCountX, group.groupCountY, group.groupCountZ);
  const auto& arguments = state_of<Kernel>(handle).next.arguments;
  if (values == nullptr && !arguments.empty()) return kBadPointer;
  for (std::uint32_t i = 0; result == kOk && i < arguments.size(); ++i) {
    const bool is_local = arguments[i].form == Form::local_memory && values[i] != nullptr;
    result = is_local ? set_argument(handle, i, *static_cast<std::size_t*>(values[i]), nullptr)
                      : set_argument(handle, i, arguments[i].bytes.size(), values[i]);
  }
  return result == kOk ? launch(list, handle, &groups, ordering) : result;
}

void offer_launches() {
  OFFER(zeCommandListAppendLaunchKernel, [](auto list, auto kernel, auto* groups, auto... ordering) {
    return launch(list, kernel, groups, {ordering...});
  });
  OFFER(zeCommandListAppendLaunchCooperativeKernel, [](auto list, auto kernel, auto* groups, auto... ordering) {
    return launch(list, kernel, groups, {ordering...});
  });
  OFFER(zeCommandListAppendLaunchKernelIndirect, [](auto list, auto kernel, auto* groups, auto... ordering) {
    return launch(list, kernel, groups, {ordering...}, Counts::indirect);
  });
  offer("zeCommandListAppendLaunchKernelWithParameters",
        [](ze_command_list_handle_t list, ze_kernel_handle_t kernel, const ze_group_count_t* groups, const void*,
           ze_event_handle_t signal, std::uint32_t count, ze_event_handle_t* waits) {
          return launch(list, kernel, groups, {signal, count, waits});
        });
  offer("zeCommandListAppendLaunchKernelWithArguments",
        [](ze_command_list_handle_t list, ze_kernel_handle_t kernel, ze_group_count_t groups, ze_group_count_t group,
           void** values, const void*, ze_event_handle_t signal, std::uint32_t count, ze_event_handle_t* waits) {
          return launch_with(list, kernel, groups, group, values, {signal, count, waits});
        });
}

}  // namespace

void offer_kernels() {
  offer_launches();
  OFFER(zeKernelCreate, create_kernel);
  DESTROYS(zeKernelDestroy, kernel);
  OFFER(zeKernelSetArgumentValue, set_argument);
  OFFER(zeKernelSetGroupSize, set_group_size);
  OFFER(zeKernelSetGlobalOffsetExp, [](auto kernel, auto x, auto y, auto z) {
    return answer(&state_of<Kernel>(kernel).next.offset, {x, y, z});
  });
  OFFER(zeKernelSuggestGroupSize, [](auto kernel, auto x, auto y, auto z, auto*... out) {
    return suggest_group_size(kernel, {x, y, z}, {out...});
  });
  // Groups run one after the other, so no two can wait for each other.
  OFFER(zeKernelSuggestMaxCooperativeGroupCount, [](auto, auto* count) { return answer(count, 1); });
  OFFER(zeKernelSetCacheConfig, succeed);
  OFFER(zeKernelSetIndirectAccess,
        [](auto kernel, auto flags) { return answer(&state_of<Kernel>(kernel).indirect_access, flags); });
  OFFER(zeKernelGetIndirectAccess,
        [](auto kernel, auto* flags) { return answer(flags, state_of<Kernel>(kernel).indirect_access); });
  OFFER(zeKernelGetName,
        [](auto kernel, auto* size, auto* out) { return answer_text(state_of<Kernel>(kernel).name, size, out); });
  OFFER(zeKernelGetProperties, [](auto kernel, auto* properties) {
    return describe(properties, [&](auto& p) { describe_kernel(state_of<Kernel>(kernel), p); });
  });
}

}  // namespace zesim
