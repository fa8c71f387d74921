#include "options/size.hpp"

#include <string>

#include "fuzz.hpp"

void fuzz(std::string_view input) {
  const auto size = zeleak::size_in(input);
  if (!size) return;
  require(*size >= 1 && *size <= std::uint64_t{1} << 50 && input.find('-') == std::string_view::npos);
  require(zeleak::size_in(std::to_string(*size)) == size && zeleak::size_in(" " + std::string(input) + "\t") == size);
}
