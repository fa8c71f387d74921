#include "symbols/source_lines.hpp"

#include <sys/stat.h>

#include <algorithm>
#include <stdexcept>
#include <utility>

#include "os/descriptor.hpp"
#include "os/text.hpp"
#include "os/unicode.hpp"
#include "symbols/libraries.hpp"

namespace zeleak {

std::string as_quote(std::string_view line) {
  constexpr std::size_t kLongest = 200;
  constexpr std::string_view kCut = "...";
  line = line.substr(0, line.find_last_not_of(" \t\r") + 1);
  std::string text = valid_utf8(line.substr(0, 2 * kLongest));
  if (text.size() <= kLongest) return text;
  std::size_t end = kLongest - kCut.size();
  while ((static_cast<unsigned char>(text[end]) & 0xc0) == 0x80) --end;  // not inside a character
  return text.substr(0, end).append(kCut);
}

std::optional<std::int64_t> SourceLines::modified(const std::string& path) {
  const auto [entry, is_new] = times_.try_emplace(path);
  // A relative path is relative to a directory that is not known.
  if (struct stat status{};
      is_new && path.starts_with('/') && stat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode)) {
    entry->second = status.st_mtim.tv_sec * 1'000'000'000 + status.st_mtim.tv_nsec;
  }
  return entry->second;
}

const std::vector<std::string>& SourceLines::lines_of(const std::string& path) {
  constexpr std::size_t kLargestFile = std::size_t{8} << 20;
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  const auto [entry, is_new] = lines_.try_emplace(path);
  try {
    const std::string text = is_new ? os::read_file(path, kLargestFile) : "";
    const std::string_view body =
        std::string_view(text).substr(text.starts_with(kByteOrderMark) ? kByteOrderMark.size() : 0);
    if (is_new) {
      std::ranges::transform(split(body, contains(body, "\n") ? "\n" : "\r"), std::back_inserter(entry->second),
                             as_quote);
    }
  } catch (const std::runtime_error&) {  // the report has the file and the line all the same
  }
  return entry->second;
}

void SourceLines::quote(Stack& stack, std::int64_t process_start) {
  constexpr int kMostQuoted = 4;
  int quoted = 0;
  std::vector<Frame*> wanted;
  for (Frame& frame : stack) {
    if (quoted == kMostQuoted) break;
    if (!runtime_of(frame).empty()) continue;
    // A kernel has no module of its own. It is taken to be in that of the frame that launched it.
    wanted.push_back(&frame);
    if (frame.language == Language::kernel) continue;
    const std::optional<std::int64_t> built =
        frame.language == Language::python ? process_start : modified(frame.module.str());
    for (Frame* each : std::exchange(wanted, {})) {
      const auto changed = modified(each->file.str());
      if (each->line == 0 || !changed || !built || *changed > *built) continue;
      const std::vector<std::string>& lines = lines_of(each->file.str());
      if (each->line <= lines.size()) each->source = lines[each->line - 1];
    }
    ++quoted;
  }
}

}  // namespace zeleak
