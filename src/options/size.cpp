#include "options/size.hpp"

#include <string>

#include "os/text.hpp"

namespace zeleak {

std::optional<std::uint64_t> size_in(std::string_view text) {
  constexpr std::string_view kPrefixes = "kmgt";
  constexpr double kMost = 0x1p50;
  const std::string size = lower_case(trimmed(text));
  // Read as integers, since reading a double would make the library need libm.
  const std::string_view number = std::string_view(size).substr(0, size.find_first_not_of("0123456789."));
  const auto parts = split(number, ".");
  const auto whole = number.starts_with('.') ? 0 : number_in<std::uint64_t>(parts.front());
  const auto fraction = parts.size() == 1 ? 0 : number_in<std::uint64_t>(parts.back());
  if (parts.size() > 2 || !whole || !fraction) return std::nullopt;
  auto bytes = static_cast<double>(*fraction);
  for (std::size_t digit = 0; digit < parts.back().size(); ++digit) bytes /= 10;
  bytes += static_cast<double>(*whole);

  std::string_view unit = trimmed(std::string_view(size).substr(number.size()));
  if (const auto power = unit.empty() ? std::string_view::npos : kPrefixes.find(unit[0]); power < kPrefixes.size()) {
    bytes *= static_cast<double>(std::uint64_t{1024} << (10 * power));
    unit.remove_prefix(unit.substr(1).starts_with('i') ? 2 : 1);
  } else if (parts.size() > 1) {
    return std::nullopt;  // whoever writes 1.5 does not mean bytes
  }
  const bool is_valid =
      (unit.empty() || unit == "b" || unit == "byte" || unit == "bytes") && bytes >= 1 && bytes <= kMost;
  return is_valid ? std::optional(static_cast<std::uint64_t>(bytes)) : std::nullopt;
}

}  // namespace zeleak
