// The catalogue: every function that zeleak traces, of every layer.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string_view>

#include "api/row.hpp"

namespace zeleak {

#define EXPORT(name, ...) name,
#define EXTENSION(name, ...) name,
enum class FunctionId : std::uint16_t {
#include "api/catalogue.def"
#include "api/derived.def"
  end
};
#undef EXPORT
#undef EXTENSION

constexpr std::size_t index_of(FunctionId id) { return static_cast<std::size_t>(id); }

inline constexpr std::size_t kFunctionCount = index_of(FunctionId::end);
// Level Zero's rows that acquire or release, which come first.
inline constexpr std::size_t kLifetimeFunctionCount = index_of(FunctionId::zeDriverGetDefaultContext);

extern const std::array<Function, kFunctionCount> kCatalogue;
// Differs between two builds whose FunctionIds differ, so that one never misreads the other's ledger.
extern const std::uint32_t kCatalogueHash;

inline const Function& row_of(FunctionId id) { return kCatalogue[index_of(id)]; }
constexpr FunctionId id_of(const Function& row) { return row.id; }
inline std::string_view name_of(FunctionId id) { return row_of(id).name; }
inline std::span<const Function> lifetime_functions() { return {kCatalogue.data(), kLifetimeFunctionCount}; }

// As reports name it.
inline std::string_view title_of(FunctionId id) {
  return row_of(id).title[0] != '\0' ? row_of(id).title : row_of(id).name;
}

// Of Level Zero.
std::optional<FunctionId> function_named(std::string_view name);
struct SyclRow {
  const Function* row = nullptr;
  bool is_unread = false;  // it has rows, but none that is sure to fit
};
// For a function of the Unified Runtime. In an unknown release it has the newest row with as many arguments as
// `ask_arity` says. If that cannot tell, a function whose arguments have moved before is left unread.
SyclRow sycl_row(std::string_view name, SyclRelease release,
                 const std::function<std::optional<std::size_t>()>& ask_arity);

// Whether a function that the catalogue lacks may hand out objects, to judge by its name.
bool sounds_like_acquire(std::string_view name);

}  // namespace zeleak
