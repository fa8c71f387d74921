// One call of the Unified Runtime, as its notification gives it.
#pragma once

#include <bit>
#include <cstdint>
#include <cstring>
#include <span>

#include "api/row.hpp"

namespace zeleak::tracking {

template <class T>
T read_at(const void* address) {
  T value;
  std::memcpy(&value, address, sizeof value);  // NOLINT(bugprone-sizeof-expression): it may be a pointer
  return value;
}

struct SyclCall {
  const Function* row;           // null if the catalogue has none
  const void* const* arguments;  // the address of each, in an array on the stack of the call
  const std::uint64_t* words;    // of the notification, for its stack

  template <class T = std::uint64_t>
  [[nodiscard]] T at(std::size_t position) const {
    return read_at<T>(arguments[position]);
  }

  [[nodiscard]] std::span<const std::uint64_t> awaited_events() const {
    if (row->used_handles == 0) return {};
    const auto list = static_cast<std::size_t>(std::countr_zero(row->used_handles));
    const auto* first = at<const std::uint64_t*>(list);
    return {first, first == nullptr ? 0 : at<std::uint32_t>(row->arguments[list].count_arg)};
  }
};

}  // namespace zeleak::tracking
