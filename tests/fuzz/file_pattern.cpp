#include "options/file_pattern.hpp"

#include <stdexcept>

#include "fuzz.hpp"

void fuzz(std::string_view input) {
  const zeleak::PatternFacts facts{1, "host", "/bin/program", "/start", {{"JOB", "%p"}, {"", ""}, {"PMI_RANK", "3"}}};
  std::string path;
  try {
    path = expand_file_pattern(input, facts);
  } catch (const std::invalid_argument&) {
    return;
  }
  require(path.starts_with('/') && expand_file_pattern(zeleak::literal_file_pattern(path), facts) == path);
}
