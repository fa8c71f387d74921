#include "options/options.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <climits>

#include "options/size.hpp"
#include "os/text.hpp"
#include "protocol.hpp"

namespace zeleak {
namespace {

bool one_of(std::string_view text, std::initializer_list<std::string_view> words) {
  return std::ranges::find(words, text) != words.end();
}

template <bool Options::*member>
bool parse_switch(Options& options, std::string_view text) {
  const std::string word = lower_case(trimmed(text));
  options.*member = one_of(word, {"1", "true", "on", "yes"});
  return options.*member || one_of(word, {"0", "false", "off", "no"});
}

template <unsigned Options::*member, unsigned lowest, unsigned highest>
bool parse_number(Options& options, std::string_view text) {
  const auto number = number_in<unsigned>(trimmed(text));
  options.*member = number.value_or(0);
  return number && options.*member == std::clamp(*number, lowest, highest);
}

bool parse_fail_on(Options& options, std::string_view text) {
  options.fail_on.reset();
  options.fail_on_blocks = false;
  for (std::string_view piece : split(text, ",")) {
    const std::string word = lower_case(trimmed(piece));
    if (one_of(word, {"pool_block", "pool-block"})) {
      options.fail_on_blocks = true;
      continue;
    }
    FindingTypes named;
    for (const FindingTypeRow& row : kFindingTypes) {
      named[index_of(row.type)] = word == row.name || word == name_of(row.severity);
    }
    if (named.none()) return false;
    options.fail_on |= named;
  }
  return true;
}

bool parse_layers(Options& options, std::string_view text) {
  options.layers.reset();
  for (std::string_view piece : split(text, ",")) {
    std::string word = lower_case(trimmed(piece));
    std::ranges::replace(word, '_', '-');
    const auto layer = layer_named(word);
    if (!layer && word != "all") return false;
    layer ? options.layers.set(index_of(*layer)) : options.layers.set();
  }
  return true;
}

bool parse_alloc_fn(Options& options, std::string_view text) {
  options.alloc_fn.emplace_back(trimmed(text));
  return !options.alloc_fn.back().empty();
}

bool parse_suppressions(Options& options, std::string_view text) {
  if (!text.empty()) options.suppressions.emplace_back(text);
  return true;
}

bool parse_fail(Options& options, std::string_view text) {
  const auto pieces = split(text, ":");
  const auto function = function_named(trimmed(pieces.front()));
  const auto number = number_in<std::uint64_t>(trimmed(pieces.back())).value_or(0);
  if (pieces.size() != 2 || !function || !changes_lifetime(row_of(*function).role) || number == 0) return false;
  options.fail = {*function, number};
  return true;
}

template <std::optional<std::uint64_t> Options::*member>
bool parse_size(Options& options, std::string_view text) {
  options.*member = size_in(text);
  return options.*member || trimmed(text).empty();
}
constexpr const char* kSizes = "a size from 1 byte to 1024 TiB, such as 512M or 1.5GiB";

bool parse_log_level(Options& options, std::string_view text) {
  options.log_level = lower_case(trimmed(text));
  return one_of(options.log_level, {"trace", "debug", "info", "warn", "warning", "err", "error", "critical", "off"});
}

template <bool Options::*member>
constexpr Option on_off(const char* name, Stage stage, const char* preloaded, const char* command, const char* help) {
  return {name,
          stage,
          Shape::on_off,
          "",
          preloaded,
          command,
          help,
          "1/0, true/false, on/off or yes/no",
          parse_switch<member>};
}

constexpr Option path(const char* name, Stage stage, Shape shape, std::string Options::*member, const char* help) {
  return {name, stage, shape, shape == Shape::directory ? "DIR" : "FILE", "", "", help, "a path", nullptr, member};
}

constexpr Option report_file(const char* name, std::string Options::*member, const char* help) {
  return path(name, Stage::report, Shape::output_file, member, help);
}

constexpr Option kOptions[] = {
    {"num-callers", Stage::trace, Shape::value, "N", "64", "64", "Frames kept per stack; 0 keeps none",
     "a number from 0 to 256", parse_number<&Options::num_callers, 0, kMaxCallers>},
    on_off<&Options::python>("python", Stage::trace, "on", "on", "Put Python's frames in stacks"),
    {"layers", Stage::trace, Shape::value, "LIST", "all", "all", "The layers whose objects are reported",
     "all, or a comma-separated list of level-zero, sycl and pool", parse_layers},
    {"error-exitcode", Stage::report, Shape::value, "N", "0", "23",
     "Exit status for findings that fail the gate, which may be 0; an idle or incomplete run still gives 24",
     "a number from 0 to 255", parse_number<&Options::error_exitcode, 0, 255>},
    {"fail-on", Stage::report, Shape::value, "LIST", "leak,error", "leak,error",
     "Severities and finding types that fail the gate; pool_block adds PyTorch's tensors",
     "a comma-separated list of leak, error, warning, growth, double-destroy, use-after-destroy, interior-free, "
     "parent-destroyed-first, wrong-context, wrong-release, unknown-handle, late-destroy, crash, hang, "
     "null-block, overlapping-block, out-of-bounds, dangling-argument, released-in-flight, out-of-memory, peak, "
     "invalid-access, uninitialized-read, missing-wait and pool_block",
     parse_fail_on},
    {"max-peak", Stage::report, Shape::value, "SIZE", "", "",
     "Fail if a process ever has more than this from the driver on one device", kSizes, parse_size<&Options::max_peak>},
    {"alloc-fn", Stage::report, Shape::values, "PATTERN", "", "",
     "An allocator's function, whose caller gets the blame; may be repeated (a semicolon separates patterns in the "
     "variable)",
     "part of a function's name", parse_alloc_fn},
    on_off<&Options::allow_idle>("allow-idle", Stage::report, "off", "off", "Let a run with no Level Zero call pass"),
    {"suppressions", Stage::report, Shape::input_files, "FILE", "", "",
     "File of suppression rules; may be repeated (a colon separates files in the variable)", "a path",
     parse_suppressions},
    on_off<&Options::default_suppressions>("default-suppressions", Stage::report, "on", "on",
                                           "Apply the built-in rules for what known runtimes do on purpose"),
    report_file("gen-suppressions", &Options::gen_suppressions, "Write rules that would silence this run"),
    path("baseline", Stage::report, Shape::input_file, &Options::baseline,
         "An earlier JSON report: only new or grown findings fail"),
    report_file("output", &Options::output, "Write the text report here, not to stderr"),
    on_off<&Options::table>("table", Stage::report, "on", "on", "Print the balance table"),
    on_off<&Options::all_frames>("all-frames", Stage::report, "off", "off", "Fold no frames in the text report"),
    on_off<&Options::source>("source", Stage::report, "on", "on", "Quote the blamed source line in reports"),
    {"max-findings", Stage::report, Shape::value, "N", "20", "20",
     "Findings that the report on stderr shows, worst first; 0 shows all, as files always do", "a whole number",
     parse_number<&Options::max_findings, 0, UINT_MAX>},
    report_file("json", &Options::json, "Write a JSON report"),
    report_file("junit", &Options::junit, "Write a JUnit XML report"),
    report_file("sarif", &Options::sarif, "Write a SARIF 2.1.0 report"),
    report_file("html", &Options::html, "Write a self-contained HTML report"),
    report_file("folded", &Options::folded, "Write folded stacks for flame-graph tools"),
    on_off<&Options::folded_bytes>("folded-bytes", Stage::report, "off", "off",
                                   "Weigh the folded stacks by bytes, not by objects"),
    on_off<&Options::folded_peak>("folded-peak", Stage::report, "off", "off",
                                  "Fold the stacks that held memory at the peak, not those of the leaks"),
    path("debug-dir", Stage::report, Shape::directory, &Options::debug_dir,
         "Look for separate debug files here as well as in /usr/lib/debug"),
    on_off<&Options::debuginfod>("debuginfod", Stage::report, "off", "off",
                                 "Download missing debug files from the servers in DEBUGINFOD_URLS"),
    path("ledger-dir", Stage::trace, Shape::directory, &Options::ledger_dir,
         "Keep the ledgers here, for a report after the whole job was killed"),
    on_off<&Options::check_uses>("check-uses", Stage::trace, "off", "on",
                                 "Check the handles and pointers passed to calls that neither create nor destroy"),
    on_off<&Options::break_on_error>("break-on-error", Stage::trace, "off", "off",
                                     "Raise SIGTRAP at an error, before the call goes on"),
    {"fail", Stage::trace, Shape::value, "FUNCTION:N", "", "", "Make the Nth call of that function fail",
     "FUNCTION:N, with a create, link or destroy function and N from 1, such as zeMemAllocDevice:3", parse_fail},
    {"log-level", Stage::trace, Shape::value, "LEVEL", "warn", "warn",
     "How much to log; trace logs each create and destroy", "trace, debug, info, warn, error, critical or off",
     parse_log_level},
    path("log-file", Stage::trace, Shape::output_file, &Options::log_file, "Append the log here, not to stderr"),
    on_off<&Options::simulate>("simulate", Stage::launch, "off", "off",
                               "Replace all drivers with the bundled simulated GPU"),
    on_off<&Options::simulate_kernels>("simulate-kernels", Stage::launch, "off", "off",
                                       "Simulate, and execute kernels on an OpenCL CPU runtime"),
    on_off<&Options::check_kernels>(
        "check-kernels", Stage::launch, "on", "on",
        "With simulate-kernels, check what kernels and the host do with GPU memory; implies unpool and check-uses"),
    on_off<&Options::check_uninitialized>(
        "check-uninitialized", Stage::launch, "off", "off",
        "With check-kernels, also report reads of device memory that nothing has written; slow"),
    {"simulate-memory", Stage::launch, Shape::value, "SIZE", "", "",
     "Memory of each simulated device, in place of 16 GiB", kSizes, parse_size<&Options::simulate_memory>},
    {"simulate-devices", Stage::trace, Shape::value, "N", "1", "1", "How many devices the simulated driver offers",
     "a number from 1 to 8", parse_number<&Options::simulate_devices, 1, kMaxSimulatedDevices>},
    on_off<&Options::unpool>(
        "unpool", Stage::launch, "off", "off",
        "Switch off the memory pools of SYCL and OpenMP, so that each allocation is one of Level Zero's"),
};

constexpr std::string_view kPrefix = "ZELEAK_";

}  // namespace

std::span<const Option> option_table() { return kOptions; }

std::string Option::variable() const {
  std::string text(kPrefix);
  for (char letter : std::string_view(name)) text += letter == '-' ? '_' : static_cast<char>(letter - 'a' + 'A');
  return text;
}

void Option::set(Options& options, std::string_view text) const {
  if (path != nullptr) {
    options.*path = text;
  } else if (!parse(options, text)) {
    throw OptionError(fmt::format("bad value {:?} for {} ({}): it accepts {}", text, name, variable(), accepts));
  }
}

Options default_options(Mode mode) {
  Options options;
  for (const Option& option : kOptions) {
    const std::string_view text = mode == Mode::preloaded ? option.preloaded_default : option.command_default;
    if (!text.empty()) option.set(options, text);
  }
  return options;
}

Layers layers_in(const Environment& environment) {
  Options options;
  return parse_layers(options, variable(environment, "ZELEAK_LAYERS").value_or("all")) ? options.layers
                                                                                       : Layers().set();
}

std::vector<std::string> unknown_variable_warnings(const Environment& environment) {
  std::vector<std::string> warnings;
  for (const auto& entry : environment) {
    const std::string& name = entry.first;
    if (!name.starts_with(kPrefix) || name == kRunDirVariable || name == kLearnSitesVariable) continue;
    if (std::ranges::any_of(kOptions, [&](const Option& option) { return option.variable() == name; })) continue;
    warnings.push_back(fmt::format("ignoring the unknown variable {:?} (shown in lower case)", lower_case(name)));
  }
  return warnings;
}

}  // namespace zeleak
