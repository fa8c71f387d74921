// The catalogue's rows as constants, for code that is compiled once for each row. All other code uses kCatalogue, since
// this header takes seconds to compile.
#pragma once

#include <array>

#include "api/catalogue.hpp"
#include "api/row_words.hpp"

namespace zeleak::row_words {

using enum Kind;
using enum FunctionId;

#define EXPORT(name, ...) (__VA_ARGS__).named(name, #name, true),
#define EXTENSION(name, ...) (__VA_ARGS__).named(name, #name, false),
inline constexpr std::array<Function, kFunctionCount> kRows = {{
#include "api/catalogue.def"
#include "api/derived.def"
}};
#undef EXPORT
#undef EXTENSION

}  // namespace zeleak::row_words
