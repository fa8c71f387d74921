#include <algorithm>
#include <sstream>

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
  std::ostringstream text;
  write_text(text, report, {});
  require(std::ranges::none_of(text.str(), is_control));
  const auto rendered = [&](zeleak::Format* write) {
    std::ostringstream out;
    write(out, report, gate.options);
    return out.str();
  };
  for (const auto format : {zeleak::write_junit, zeleak::write_sarif, zeleak::write_html, zeleak::write_folded}) {
    require(std::ranges::none_of(rendered(format), is_control));
  }
  require(zeleak::parse_json_report(rendered(zeleak::write_json)).findings.size() == report.findings.size());

  gate.rules = zeleak::parse_rules(rendered(zeleak::write_suppressions), "generated");
  judge(report, gate);
  require(std::ranges::none_of(report.findings, &zeleak::Finding::is_open));
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  fuzz({reinterpret_cast<const char*>(data), size});
  return 0;
}
