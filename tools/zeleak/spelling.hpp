#pragma once

#include <algorithm>
#include <numeric>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace zeleak::command {

// Levenshtein's.
inline std::size_t edit_distance(std::string_view one, std::string_view other) {
  std::vector<std::size_t> row(other.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : one) {
    std::size_t diagonal = row[0]++;
    for (std::size_t i = 1; i < row.size(); ++i) {
      diagonal =
          std::exchange(row[i], std::min({row[i] + 1, row[i - 1] + 1, diagonal + (letter == other[i - 1] ? 0 : 1)}));
    }
  }
  return row.back();
}

// The known word that this one is a slip for, or the start of. Empty if none is near.
inline std::string likely_meant(std::string_view word, std::span<const std::string> known) {
  constexpr std::size_t kMostSlips = 2;
  const auto distance = [&](const std::string& each) {
    return std::min(edit_distance(word, each), each.starts_with(word) ? kMostSlips : SIZE_MAX);
  };
  const auto nearest = std::ranges::min_element(known, {}, distance);
  return nearest != known.end() && distance(*nearest) <= std::min(kMostSlips, word.size() - 1) ? *nearest : "";
}

}  // namespace zeleak::command
