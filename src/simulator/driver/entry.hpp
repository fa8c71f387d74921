// How a function joins the driver. Every one takes the lock, and refuses a handle that does not exist.
#pragma once

#include <level_zero/zes_api.h>
#include <level_zero/zet_api.h>

#include <algorithm>
#include <new>
#include <span>
#include <tuple>
#include <type_traits>

#include "simulator/core/registry.hpp"
#include "simulator/driver/tables.hpp"

// For a function that the oldest headers declare: the body is held to that declaration.
#define OFFER(function, ...)                                                \
  ::zesim::offer_as(static_cast<decltype(&::function)>(nullptr), #function, \
                    [](auto... given) { return (__VA_ARGS__)(given...); })

namespace zesim {

// Handles that the oldest headers lack.
struct Graph;
struct ExecutableGraph;

template <class>
inline constexpr std::string_view kKindOf;
#define HANDLE(type, kind) \
  template <>              \
  inline constexpr std::string_view kKindOf<type> = #kind
HANDLE(ze_driver_handle_t, driver);
HANDLE(ze_device_handle_t, device);
HANDLE(ze_context_handle_t, context);
HANDLE(ze_command_queue_handle_t, command_queue);
HANDLE(ze_command_list_handle_t, command_list);
HANDLE(ze_fence_handle_t, fence);
HANDLE(ze_event_pool_handle_t, event_pool);
HANDLE(ze_event_handle_t, event);
HANDLE(ze_image_handle_t, image);
HANDLE(ze_sampler_handle_t, sampler);
HANDLE(ze_module_handle_t, module);
HANDLE(ze_module_build_log_handle_t, module_build_log);
HANDLE(ze_kernel_handle_t, kernel);
HANDLE(ze_physical_mem_handle_t, physical_memory);
HANDLE(zet_metric_query_pool_handle_t, metric_query_pool);
HANDLE(zes_mem_handle_t, memory_module);
HANDLE(Graph*, graph);
HANDLE(ExecutableGraph*, executable_graph);
#undef HANDLE

template <class Argument>
bool exists(const Argument& argument) {
  if constexpr (!kKindOf<Argument>.empty()) return is_live(argument, kKindOf<Argument>);
  return true;
}

template <class Handle>
ze_result_t check_all(std::uint32_t count, Handle* handles) {
  if (count != 0 && handles == nullptr) return kBadPointer;
  return std::ranges::all_of(std::span(handles, count), exists<Handle>) ? kOk : kBadHandle;
}

template <class Argument>
bool is_left_out(const Argument& argument, std::string_view function) {
  if constexpr (std::is_same_v<Argument, ze_event_handle_t> || std::is_same_v<Argument, ze_fence_handle_t>) {
    return argument == nullptr;
  } else if constexpr (std::is_same_v<Argument, ze_device_handle_t>) {
    // With no device, the memory is the host's.
    return argument == nullptr && (function == "zeMemAllocShared" || function == "zePhysicalMemCreate" ||
                                   function == "zeVirtualMemQueryPageSize");
  }
  return false;
}

// The object that a function is about comes first, and is never optional.
template <class First, class... Rest>
bool are_acceptable([[maybe_unused]] std::string_view function, const First& first, const Rest&... rest) {
  return exists(first) && ((is_left_out(rest, function) || exists(rest)) && ...);
}

template <class Body, class... Arguments>
struct Entry {
  static ze_result_t call(Arguments... arguments) noexcept {
    const Entered entered(name);
    try {
      return are_acceptable(name, arguments...) ? Body{}(arguments...) : kBadHandle;
    } catch (const std::bad_alloc&) {
      return ZE_RESULT_ERROR_OUT_OF_HOST_MEMORY;
    }
  }
  static inline std::string_view name;
};

template <class Body, class... Arguments>
void offer_as(ze_result_t (* /*signature*/)(Arguments...), std::string_view name, Body /*body*/) {
  Entry<Body, Arguments...>::name = name;
  add_function(name, reinterpret_cast<void*>(&Entry<Body, Arguments...>::call));
}

// For a newer function, or an extension's: the lambda's parameters are its declaration.
template <class Lambda>
void offer(std::string_view name, Lambda lambda) {
  offer_as(+lambda, name, lambda);
}

// For whatever has no effect here.
inline constexpr auto succeed = [](auto...) { return kOk; };

template <class... Arguments>
auto last(Arguments... arguments) {
  return std::get<sizeof...(Arguments) - 1>(std::tuple(arguments...));
}

// For an object with no content, which the last argument receives, or is.
#define CREATES(function, kind) OFFER(function, [](auto... arguments) { return create(#kind, last(arguments...)); })
#define DESTROYS(function, kind) OFFER(function, [](auto... arguments) { return destroy(#kind, last(arguments...)); })

}  // namespace zesim
