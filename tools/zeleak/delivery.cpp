#include "delivery.hpp"

#include <unistd.h>

#include <cstdlib>

#include "analysis/gate.hpp"
#include "analysis/unicode.hpp"
#include "api/status.hpp"
#include "os/descriptor.hpp"
#include "report/formats.hpp"

namespace zeleak::command {
namespace {

struct Format {
  std::string Options::*path;
  std::string (*render)(const Report&, const Options&);
};

constexpr Format kFormats[] = {{&Options::json, json_report},     {&Options::junit, junit_report},
                               {&Options::sarif, sarif_report},   {&Options::html, html_report},
                               {&Options::folded, folded_report}, {&Options::gen_suppressions, suppressions_file}};

}  // namespace

void complain(std::string_view message) { os::write_all(STDERR_FILENO, "zeleak: " + printable(message) + "\n"); }

bool wants_colour(int fd) {
  const char* no_colour = std::getenv("NO_COLOR");
  const char* terminal = std::getenv("TERM");
  return isatty(fd) != 0 && (no_colour == nullptr || *no_colour == '\0') &&
         (terminal == nullptr || std::string_view(terminal) != "dumb");
}

bool wants_colour(const Options& options) { return options.output.empty() && wants_colour(STDERR_FILENO); }

int deliver(const Report& report, std::string_view text, const Options& options, const std::optional<Claim>& claim) {
  int status = exit_status(report, options);
  const auto write = [&](const std::string& path, std::string_view bytes) {
    try {
      write_output(path, bytes, claim);
      return true;
    } catch (const std::runtime_error& error) {
      complain(error.what());
      status = kStatusFailed;
      return false;
    }
  };
  // A closed stderr is the user's choice, and no failure.
  if (options.output.empty() || !write(options.output, text)) os::write_all(STDERR_FILENO, text);
  for (const Format& format : kFormats) {
    if (!(options.*format.path).empty()) write(options.*format.path, format.render(report, options));
  }
  return status;
}

}  // namespace zeleak::command
