#include <algorithm>

#include "analysis/gate.hpp"
#include "analysis/merger.hpp"
#include "fuzz.hpp"
#include "report/formats.hpp"
#include "report/json_reader.hpp"
#include "report/text.hpp"

void render_everything(zeleak::Report report) {
  zeleak::Merger merger;
  merger.add(std::move(report));
  report = std::move(merger).finish();
  zeleak::Gate gate{zeleak::default_options(zeleak::Mode::command)};
  judge(report, gate);

  const auto is_control = [](unsigned char letter) { return letter < ' ' && letter != '\n'; };
  require(std::ranges::none_of(text_report(report, {}), is_control));
  for (const auto format : {zeleak::junit_report, zeleak::sarif_report, zeleak::html_report, zeleak::folded_report}) {
    require(std::ranges::none_of(format(report, gate.options), is_control));
  }
  require(zeleak::parse_json_report(json_report(report, gate.options)).findings.size() == report.findings.size());

  gate.rules = zeleak::parse_rules(suppressions_file(report, gate.options), "generated");
  judge(report, gate);
  require(std::ranges::none_of(report.findings, &zeleak::Finding::is_open));
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  fuzz({reinterpret_cast<const char*>(data), size});
  return 0;
}
