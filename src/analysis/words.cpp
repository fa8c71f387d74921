#include "analysis/words.hpp"

#include <fmt/format.h>

#include <cmath>

namespace zeleak {

std::string byte_size(std::uint64_t bytes) {
  if (bytes < 1024) return counted(bytes, "byte");
  constexpr const char* kUnits[] = {"KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
  auto size = static_cast<double>(bytes) / 1024;
  std::size_t unit = 0;
  for (; size >= 1024; size /= 1024) ++unit;
  std::string number = fmt::format("{:.1f}", std::round(size * 10) / 10);  // halves go up, as on the HTML page
  if (number.ends_with(".0")) number.resize(number.size() - 2);
  return fmt::format("{} {}", number, kUnits[unit]);
}

std::string counted(std::uint64_t count, std::string_view noun) {
  if (count != 1 && noun.ends_with("query")) return fmt::format("{} {}ies", count, noun.substr(0, noun.size() - 1));
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : noun.ends_with('s') ? "es" : "s");
}

std::string on_device(std::optional<unsigned> device) {
  return device ? fmt::format("on device {}", *device) : "in host memory";
}

}  // namespace zeleak
