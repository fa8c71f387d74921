// Text from a traced program may hold any bytes.
#pragma once

#include <string>
#include <string_view>

namespace zeleak {

// Each byte that is not part of valid UTF-8 becomes \xNN.
std::string valid_utf8(std::string_view bytes);

// So does each byte of a character that would move, recolour or reorder text, or that XML forbids.
std::string printable(std::string_view bytes);

}  // namespace zeleak
