// Whose interface an object or a function belongs to. Objects of a higher layer are made of those of a lower one.
#pragma once

#include <algorithm>
#include <array>
#include <bitset>
#include <compare>
#include <cstdint>
#include <optional>
#include <string_view>

namespace zeleak {

enum class Layer : std::uint8_t { level_zero, sycl, pool };

inline constexpr std::array kAllLayers = {Layer::level_zero, Layer::sycl, Layer::pool};
using Layers = std::bitset<kAllLayers.size()>;

constexpr std::size_t index_of(Layer layer) { return static_cast<std::size_t>(layer); }

constexpr std::string_view name_of(Layer layer) {
  if (layer == Layer::level_zero) return "level-zero";
  return layer == Layer::sycl ? "sycl" : "pool";
}

constexpr std::optional<Layer> layer_named(std::string_view name) {
  for (const Layer layer : kAllLayers) {
    if (name_of(layer) == name) return layer;
  }
  return std::nullopt;
}

// A release of Intel's SYCL runtime. Its patch releases only add functions.
struct SyclRelease {
  std::uint16_t year = 0;
  std::uint16_t update = 0;
  auto operator<=>(const SyclRelease&) const = default;  // NOLINT(modernize-use-nullptr): it has no pointer
};

// Those whose headers the catalogue's rows are held against.
inline constexpr SyclRelease kSyclReleases[] = {{2025, 1}, {2025, 2}, {2025, 3}, {2026, 0}, {2026, 1}, {2026, 2}};
constexpr bool is_known(SyclRelease release) { return std::ranges::count(kSyclReleases, release) != 0; }

// The pool whose blocks are PyTorch's tensors.
inline constexpr std::string_view kTorchPool = "torch";

}  // namespace zeleak
