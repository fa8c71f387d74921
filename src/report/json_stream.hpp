// For writing a JSON object whose lists are too long to be built as a tree first.
#pragma once

#include <ostream>
#include <string_view>
#include <utility>

namespace zeleak {

// The text of an object without its closing brace, so that more fields can follow.
inline std::string_view left_open(std::string_view object) { return object.substr(0, object.size() - 1); }

// Writes nothing the first time, and a comma from then on.
class Separator {
 public:
  friend std::ostream& operator<<(std::ostream& out, Separator& separator) {
    return out << std::exchange(separator.text_, ",");
  }

 private:
  std::string_view text_;
};

}  // namespace zeleak
