#include "delivery.hpp"

#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <sstream>

#include "analysis/gate.hpp"
#include "analysis/suppressions.hpp"
#include "options/settings.hpp"
#include "os/descriptor.hpp"
#include "os/unicode.hpp"
#include "protocol.hpp"
#include "report/formats.hpp"

namespace zeleak::command {
namespace {

struct Output {
  std::string Options::*path;
  Format* write;
  bool is_kept = false;  // as an input to later runs
};

// Rules that were read from the file stay in it: the new ones silence only what those left open.
void write_more_suppressions(std::ostream& out, const Report& report, const Options& options) {
  const auto is_target = [&](const std::string& file) { return is_same_file(file, options.gen_suppressions); };
  if (std::ranges::none_of(options.suppressions, is_target)) return write_suppressions(out, report, options);
  const std::string old = os::read_file(options.gen_suppressions, kMaxRuleFileBytes);
  const std::string_view line_end = line_end_of(old);
  out << old << (old.empty() || old.ends_with(line_end) ? "" : line_end);
  for (const Rule& rule : rules_that_silence(report)) out << rule.text << line_end;
}

constexpr Output kOutputs[] = {
    {&Options::json, write_json, true}, {&Options::junit, write_junit},
    {&Options::sarif, write_sarif},     {&Options::html, write_html},
    {&Options::folded, write_folded},   {&Options::gen_suppressions, write_more_suppressions, true}};

}  // namespace

void complain(std::string_view message) { os::write_all(STDERR_FILENO, "zeleak: " + printable(message) + "\n"); }

bool wants_colour(int fd) {
  const char* no_colour = std::getenv("NO_COLOR");
  const char* terminal = std::getenv("TERM");
  return isatty(fd) != 0 && (no_colour == nullptr || *no_colour == '\0') &&
         (terminal == nullptr || std::string_view(terminal) != "dumb");
}

bool wants_colour(const Options& options) { return options.output.empty() && wants_colour(STDERR_FILENO); }

TextStyle text_style(const Options& options) {
  return {.colour = wants_colour(options),
          .table = options.table,
          .all_frames = options.all_frames,
          .most_findings = options.output.empty() ? options.max_findings : 0};
}

Content text_of(const Report& report, const TextStyle& style) {
  return [&report, style](std::ostream& out) { write_text(out, report, style); };
}

int deliver(const Report& report, const Content& text, const Options& options, const Replacing& replacing) {
  int status = exit_status(report, options);
  const auto write = [&](const std::string& path, const Content& content) {
    try {
      write_output(path, content, replacing.shared);
      return true;
    } catch (const std::runtime_error& error) {
      complain(error.what());
      status = kStatusFailed;
      return false;
    }
  };
  // A closed stderr is the user's choice, and no failure.
  if (options.output.empty() || !write(options.output, text)) {
    std::ostringstream whole;  // in one write, so that the reports of several ranks do not mix
    text(whole);
    os::write_all(STDERR_FILENO, whole.str());
  }
  for (const Output& output : kOutputs) {
    const std::string& path = options.*output.path;
    if (path.empty()) continue;
    if (replacing.spares_kept_files && output.is_kept && !is_written_in_place(path) && holds_anything(path)) {
      complain(path + " is left as it was, because this report is not whole");
    } else {
      write(path, [&](std::ostream& out) { output.write(out, report, options); });
    }
  }
  return status;
}

}  // namespace zeleak::command
