#include "api/catalogue.hpp"

#include <level_zero/layers/zel_tracing_api.h>
#include <level_zero/layers/zel_tracing_register_cb.h>
#include <level_zero/ze_api.h>
#include <level_zero/zet_api.h>

#include <algorithm>
#include <type_traits>

namespace zeleak {
namespace {

using namespace row_words;  // NOLINT(google-build-using-namespace): the rows are written in these words
using enum Kind;
using enum FunctionId;

// How a value of a C type travels. A type of any other size does not compile.
template <class T>
constexpr Argument by_value = [] {
  static_assert(!std::is_floating_point_v<T>, "calls are forwarded without the vector registers");
  if constexpr (std::is_pointer_v<T>) return ptr;
  if constexpr (sizeof(T) <= sizeof(std::uint32_t)) return u32;
  if constexpr (sizeof(T) == sizeof(std::uint64_t)) return u64;
  if constexpr (sizeof(T) == 2 * sizeof(std::uint64_t)) return Argument{Meaning::pair};
  if constexpr (sizeof(T) == kBlobWords * sizeof(std::uint64_t)) return blob;
}();

constexpr std::array<Function, kFunctionCount> kRows = {{
#define EXPORT(name, ...) (__VA_ARGS__).named(#name, true),
#define EXTENSION(name, ...) (__VA_ARGS__).named(#name, false),
#include "api/catalogue.def"
#include "derived.def"
}};

static_assert(std::ranges::all_of(kRows, [](const Function& row) {
  const bool counted = static_cast<std::size_t>(&row - kRows.data()) < kLifetimeFunctionCount;
  return counted == (row.role == Role::acquire || row.role == Role::release) && row.stack_words <= kMaxStackWords;
}));

constexpr Meaning width_of(Meaning meaning) {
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
constexpr bool passes_the_same(FunctionId id, std::type_identity<Return(Parameters...)> /*declared*/) {
  const Function& row = kRows[index_of(id)];
  std::size_t i = 0;
  return row.arity == sizeof...(Parameters) &&
         (... && (width_of(row.arguments[i++].meaning) == by_value<Parameters>.meaning));
}

// Each row carries its own ABI, because users run loaders newer than the headers. Where the headers declare the
// function, the two must agree.
#define DECLARED(name)                                                              \
  static_assert(                                                                    \
      []<class Id = FunctionId> {                                                   \
        if constexpr (requires { Id::name; }) {                                     \
          return passes_the_same(Id::name, std::type_identity<decltype(::name)>{}); \
        }                                                                           \
        return true;                                                                \
      }(),                                                                          \
      "the catalogue and the headers disagree about " #name);
#include "declared.def"

}  // namespace

constinit const std::array<Function, kFunctionCount> kCatalogue = kRows;

constinit const std::uint32_t kCatalogueHash = [] {
  std::uint32_t hash = 0;
  for (const Function& row : kRows) {
    for (char letter : row.name) hash = hash * 31 + static_cast<unsigned char>(letter);
  }
  return hash;
}();

std::optional<FunctionId> function_named(std::string_view name) {
  const auto* row = std::ranges::find_if(kCatalogue, [&](const Function& each) { return each.name == name; });
  return row == kCatalogue.end() ? std::nullopt : std::optional(id_of(*row));
}

bool sounds_like_acquire(std::string_view name) {
  const auto has = [&](std::string_view word) { return name.find(word) != std::string_view::npos; };
  if (!name.starts_with("ze") || name.starts_with("zes") || has("Callback") || has("Get")) return false;
  return has("Create") || has("Alloc") || has("Open") || has("Import") || has("Instantiate");
}

}  // namespace zeleak
