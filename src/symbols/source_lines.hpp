// Reads the lines of the user's frames from their files, while a run's frames are being named. A stored report never
// leads here, since it could name any file.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "symbols/frame.hpp"

namespace zeleak {

// Valid UTF-8, with no white space at its end and of a length that fits a report.
std::string as_quote(std::string_view line);

class SourceLines {
 public:
  // Fills in the first few of the user's frames, any of which `alloc-fn` may come to blame. A file that is newer than
  // the frame's binary, or for Python than the start of the process, may no longer have that line, and is not quoted.
  void quote(Stack& stack, std::int64_t process_start);

 private:
  // In nanoseconds since 1970; none for anything but a regular file.
  std::optional<std::int64_t> modified(const std::string& path);
  const std::vector<std::string>& lines_of(const std::string& path);

  std::map<std::string, std::optional<std::int64_t>> times_;
  std::map<std::string, std::vector<std::string>> lines_;
};

}  // namespace zeleak
