// Small ways to read a request and to answer a query.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <string>
#include <type_traits>

#include "simulator/core/registry.hpp"

namespace zesim {

template <class T>
ze_result_t answer(T* out, std::type_identity_t<T> value) {
  if (out == nullptr) return kBadPointer;
  *out = value;
  return kOk;
}

// Clears a properties struct but for its type and chain, which are the caller's, and then fills it.
template <class Properties, class Fill>
ze_result_t describe(Properties* properties, Fill fill) {
  if (properties == nullptr) return kBadPointer;
  *properties = Properties{.stype = properties->stype, .pNext = properties->pNext};
  fill(*properties);
  return kOk;
}

// The two-call idiom: with no room, say how many there are.
template <class Item, class Fill>
ze_result_t enumerate(std::uint32_t* count, Item* items, std::size_t available, Fill fill) {
  if (count == nullptr) return kBadPointer;
  const bool fills = *count != 0 && items != nullptr;
  *count = static_cast<std::uint32_t>(fills ? std::min<std::size_t>(*count, available) : available);
  for (std::uint32_t i = 0; fills && i < *count; ++i) fill(items[i], i);
  return kOk;
}

inline constexpr auto none = [](auto /*owner*/, std::uint32_t* count, auto /*items*/) { return answer(count, 0); };

// The two-call idiom for bytes.
inline ze_result_t answer_bytes(std::string_view bytes, std::size_t* size, void* out) {
  if (size == nullptr) return kBadPointer;
  if (out != nullptr) bytes.copy(static_cast<char*>(out), *size == 0 ? bytes.size() : *size);
  return answer(size, bytes.size());
}

inline ze_result_t answer_text(const std::string& text, std::size_t* size, char* out) {
  return answer_bytes({text.c_str(), text.size() + 1}, size, out);
}

// What follows the type and the link in the chain's struct of that type. Null if it has none.
template <class Fields>
Fields* chained(const void* chain, std::uint32_t type) {
  for (auto* next = static_cast<ze_base_properties_t*>(const_cast<void*>(chain)); next != nullptr;
       next = static_cast<ze_base_properties_t*>(next->pNext)) {
    std::uint32_t found = 0;  // newer types are outside the range of the oldest headers' enum
    std::memcpy(&found, &next->stype, sizeof found);
    if (found == type) return reinterpret_cast<Fields*>(next + 1);
  }
  return nullptr;
}

template <class Field>
void answer_chained(void* chain, std::uint32_t type, Field value) {
  answer(chained<Field>(chain, type), value);
}

}  // namespace zesim
