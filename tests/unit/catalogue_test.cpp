// Each row carries its own ABI, because users run loaders newer than their headers. Where this build's headers declare
// the function, the two must agree. CI builds this with the oldest headers and with the newest.
#include "api/catalogue.hpp"

#include <gtest/gtest.h>
#include <level_zero/layers/zel_tracing_api.h>
#include <level_zero/layers/zel_tracing_register_cb.h>
#include <level_zero/ze_api.h>
#include <level_zero/zet_api.h>

#include <type_traits>
#include <vector>

namespace zeleak {
namespace {

// How a value of a C type travels. A type of any other size does not compile.
template <class T>
constexpr Meaning kWidthOfType = [] {
  static_assert(!std::is_floating_point_v<T>, "calls are forwarded without the vector registers");
  if constexpr (std::is_pointer_v<T>) return Meaning::pointer;
  if constexpr (sizeof(T) <= 4) return Meaning::u32;
  if constexpr (sizeof(T) == 8) return Meaning::u64;
  if constexpr (sizeof(T) == 12 || sizeof(T) == 16) return Meaning::pair;
  if constexpr (sizeof(T) == 64) return Meaning::blob;
}();

Meaning width_of(Meaning meaning) {
  switch (meaning) {
    case Meaning::u32:
    case Meaning::u64:
    case Meaning::pair:
    case Meaning::blob:
      return meaning;
    case Meaning::bytes:
      return Meaning::u64;
    default:
      return Meaning::pointer;
  }
}

template <class Return, class... Parameters>
std::vector<Meaning> declared_widths(std::type_identity<Return(Parameters...)> /*declared*/) {
  return {kWidthOfType<Parameters>...};
}

TEST(Catalogue, AgreesWithTheHeaders) {
  std::size_t compared = 0;
  const auto compare = [&](const char* name, const std::vector<Meaning>& declared) {
    const auto function = function_named(name);
    if (!function) return;
    const Function& row = row_of(*function);
    std::vector<Meaning> widths;
    for (const Argument& argument : std::span(row.arguments, row.arity)) widths.push_back(width_of(argument.meaning));
    EXPECT_EQ(widths, declared) << name;
    ++compared;
  };
#define DECLARED(name) compare(#name, declared_widths(std::type_identity<decltype(::name)>{}));
#include "declared.def"
  EXPECT_GT(compared, 250U);
}

TEST(Catalogue, FindsEachRowByItsNameAndNoOther) {
  for (const Function& row : kCatalogue) {
    EXPECT_EQ(function_named(row.name), row.layer == Layer::level_zero ? std::optional(id_of(row)) : std::nullopt)
        << row.name;
  }
  const auto arity = [](std::string_view name, SyclRelease release, std::optional<std::size_t> printed = {}) {
    const auto [row, is_unread] = sycl_row(name, release, [&] { return printed; });
    return row != nullptr ? std::to_string(row->arity) : is_unread ? "unread" : "no row";
  };
  EXPECT_EQ(arity("urEnqueueKernelLaunch", {2025, 2}), "9");
  EXPECT_EQ(arity("urEnqueueKernelLaunch", {2025, 3}), "11");
  EXPECT_EQ(arity("urEnqueueKernelLaunch", {2031, 1}, 11), "11");
  EXPECT_EQ(arity("urEnqueueKernelLaunch", {2031, 1}, 14), "unread");
  EXPECT_EQ(arity("urEnqueueKernelLaunch", {2031, 1}), "unread");
  EXPECT_EQ(arity("urUSMDeviceAlloc", {2031, 1}), "6");
  EXPECT_EQ(arity("urUSMDeviceAlloc", {2031, 1}, 7), "unread");
  EXPECT_EQ(arity("urUSMFree", {2031, 1}, 3), "2");
  EXPECT_EQ(arity("urPlatformGet", {2031, 1}), "no row");
}

}  // namespace
}  // namespace zeleak
