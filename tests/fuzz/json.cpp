#include <stdexcept>

#include "fuzz.hpp"
#include "report/json_reader.hpp"

void fuzz(std::string_view input) {
  zeleak::Report report;
  try {
    report = zeleak::parse_json_report(input);
  } catch (const std::runtime_error&) {
    return;
  }
  render_everything(std::move(report));
}
