#include "os/unicode.hpp"

#include <fmt/core.h>

#include <bit>
#include <cstdint>

namespace zeleak {
namespace {

// The length of the character at the front, or 0 (RFC 3629, section 3).
std::size_t decode(std::string_view bytes, char32_t& character) {
  const auto first = static_cast<std::uint8_t>(bytes.front());
  const auto length = static_cast<std::size_t>(std::countl_one(first));
  character = first & (0x7fU >> length);
  if (length == 0) return 1;
  if (length == 1 || length > 4 || length > bytes.size()) return 0;
  for (const char byte : bytes.substr(1, length - 1)) {
    if ((byte & 0xc0) != 0x80) return 0;
    character = character << 6 | (static_cast<std::uint8_t>(byte) & 0x3fU);
  }
  constexpr char32_t kSmallest[] = {0x80, 0x800, 0x10000};
  const bool is_surrogate = character >= 0xd800 && character <= 0xdfff;
  return character < kSmallest[length - 2] || character > 0x10ffff || is_surrogate ? 0 : length;
}

std::string escaped(std::string_view bytes, bool (*is_allowed)(char32_t)) {
  std::string text;
  text.reserve(bytes.size());
  while (!bytes.empty()) {
    char32_t character = 0;
    const std::size_t length = decode(bytes, character);
    const bool keep = length != 0 && is_allowed(character);
    if (keep) {
      text += bytes.substr(0, length);
    } else {
      text += fmt::format("\\x{:02x}", static_cast<std::uint8_t>(bytes.front()));
    }
    bytes.remove_prefix(keep ? length : 1);
  }
  return text;
}

}  // namespace

std::string valid_utf8(std::string_view bytes) {
  return escaped(bytes, [](char32_t /*character*/) { return true; });
}

std::string printable(std::string_view bytes) {
  return escaped(bytes, [](char32_t c) {
    const bool is_control = c < ' ' || (c >= 0x7f && c <= 0x9f);
    const bool reorders = (c >= 0x2028 && c <= 0x202e) || (c >= 0x2066 && c <= 0x2069);
    return !is_control && !reorders && c != 0xfffe && c != 0xffff;
  });
}

}  // namespace zeleak
