// What the libFuzzer targets share. Each may refuse its input with the parser's own exception, and nothing else.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <string_view>

#include "analysis/findings.hpp"

// Each target defines it.
void fuzz(std::string_view input);

inline void require(bool holds) {
  if (!holds) std::abort();
}

// Takes a report that a reader accepted through merging, the gate and every format.
void render_everything(zeleak::Report report);
