// Flags come from the option table. CLI11 parses them, and writes the help.
#include <fmt/format.h>
#include <unistd.h>

#include <CLI/CLI.hpp>
#include <algorithm>

#include "delivery.hpp"
#include "invocation.hpp"
#include "os/descriptor.hpp"
#include "os/text.hpp"
#include "program_files.hpp"
#include "protocol.hpp"
#include "spelling.hpp"

namespace zeleak::command {
namespace {

struct Command {
  std::string_view name;
  int (*act)(const Invocation&);
  bool launches;  // a program, whose own arguments follow
  std::string_view operands;
  std::string_view purpose;
  std::string_view examples;
};

constexpr Command kCommands[] = {
    {"run", run, true, "[--] COMMAND [ARG...]", "Trace a command and all its descendants, report, and gate",
     "  zeleak run -- ./app input.txt\n"
     "  zeleak run --simulate --junit=leaks.xml ./unit_tests\n"
     "  zeleak run --baseline=known.json -- mpirun -n 4 ./app"},
    {"report", report, false, "INPUT... | --pid PID",
     "Render or merge JSON reports and ledger directories, or read a running process",
     "  zeleak report r.*.json --html=all.html\n"
     "  zeleak report ledgers/\n"
     "  zeleak report --pid 4711 --json=now.json"},
    {"diff", diff, false, "OLD.json NEW.json", "Rank call sites by what they gained between two reports",
     "  zeleak diff morning.json evening.json"},
    {"watch", watch, false, "PID", "Show what a running process holds, like top; q quits",
     "  zeleak watch 4711\n"
     "  zeleak watch --interval=60 4711 >> held.log"},
    {"sweep", sweep, true, "[--] COMMAND [ARG...]",
     "Fail each create site in turn, and report what the error paths drop",
     "  zeleak sweep --simulate -- ./app\n"
     "  zeleak sweep --only=zeModuleCreate --jobs=4 --timeout=30 ./app"},
};

std::string overview() {
  std::string text =
      "zeleak finds leaks, memory errors and missing waits in programs for Intel GPUs.\n"
      "Usage: zeleak COMMAND [OPTIONS] ...\n\nCommands:\n";
  for (const Command& command : kCommands) text += fmt::format("  {:<8}{}\n", command.name, command.purpose);
  return text +
         "\nzeleak COMMAND --help lists a command's options. zeleak --version prints the version.\n\n"
         "Examples:\n  zeleak run -- ./app\n  zeleak run --simulate-kernels -- python job.py    # with no GPU\n"
         "  LD_PRELOAD=libzeleak.so ./app\n";
}

class Help : public CLI::Formatter {
 public:
  explicit Help(const Command& command) : command_(command) { column_width(32); }

  std::string make_usage(const CLI::App* /*app*/, std::string /*name*/) const override {
    return fmt::format("Usage: zeleak {} [OPTIONS] {}\n", command_.name, command_.operands);
  }

 private:
  const Command& command_;
};

using Flags = std::vector<std::pair<const Option*, const CLI::Option*>>;

Flags add_table_flags(CLI::App& app, const Command& command) {
  Flags flags;
  for (const Option& option : option_table()) {
    const bool finds_names =
        std::string_view(option.name).starts_with("debug") || std::string_view(option.name) == "alloc-fn";
    const bool applies = command.act == watch ? finds_names : command.launches || option.stage == Stage::report;
    if (!applies) continue;
    const std::string name = fmt::format("--{}", option.name);
    const std::string_view preset = option.command_default;
    const std::string help = preset.empty() ? option.help : fmt::format("{} (default: {})", option.help, preset);
    CLI::Option* flag = option.shape == Shape::on_off ? app.add_flag(name, help)
                                                      : app.add_option(name, help)->type_name(option.placeholder);
    flag->multi_option_policy(CLI::MultiOptionPolicy::TakeAll)
        ->group(option.stage == Stage::report ? "Reporting" : "Tracing");
    flags.emplace_back(&option, flag);
  }
  return flags;
}

void add_own_flags(CLI::App& app, const Command& command, Invocation& invocation) {
  if (command.act == report) {
    app.add_option("--pid", invocation.pid, "Report what this running process, or the job that it launched, holds now")
        ->type_name("PID");
    app.add_option(std::string(kRequestFlag), invocation.for_library)->group("");
  } else if (command.act == watch) {
    app.add_option("--interval", invocation.interval, "Seconds between updates (default: 1)")
        ->check(CLI::Range(0.01, 86400.0).description(""))
        ->type_name("SECONDS");
    app.add_option("--updates", invocation.updates, "Stop after this many updates")->type_name("N");
  } else if (command.act == sweep) {
    app.add_option("--timeout", invocation.timeout, "Seconds after which a run hangs (default: 10 plus ten plain runs)")
        ->check(CLI::Range(0.01, 1e6).description(""))
        ->type_name("SECONDS");
    app.add_option("-j,--jobs", invocation.jobs, "Runs at a time (default: 1)")
        ->check(CLI::Range(1, 1024).description(""))
        ->type_name("N");
    app.add_option("--only", invocation.only, "Fail only these functions; may be repeated, or separated by commas")
        ->delimiter(',')
        ->allow_extra_args(false)
        ->type_name("FUNCTION");
  }
}

std::string guess_at_command(const std::vector<std::string>& words) {
  std::vector<std::string> names{"--help", "--version"};
  for (const Command& command : kCommands) names.emplace_back(command.name);
  const std::string& word = words.front();
  const std::string meant = likely_meant(word, names);
  const bool is_program = contains(word, "/") || access(found_on_path(word).c_str(), X_OK) == 0;
  if (!is_program && !meant.empty()) return fmt::format("; did you mean \"{}\"?", meant);
  if (!is_program && !word.starts_with('-')) return "";
  return fmt::format("; did you mean: zeleak run {}{}", is_program ? "-- " : "", fmt::join(words, " "));
}

[[noreturn]] void refuse_with_usage(const std::string& cause) {
  os::write_all(STDERR_FILENO, overview() + "\n");
  throw OptionError(cause);
}

void check_spelling(const std::string& flag, const CLI::App& app) {
  const std::string name = flag.substr(0, flag.find('='));
  if (!name.starts_with("--") || app.get_option_no_throw(name) != nullptr) return;
  std::vector<std::string> known;
  for (const CLI::Option* option : app.get_options()) known.push_back(option->get_name());
  if (const std::string meant = likely_meant(name, known); !meant.empty()) {
    throw OptionError(fmt::format("unknown option {}; did you mean {}?", name, meant));
  }
}

// Moves the operands out, untouched: CLI11 would split one in brackets, and read the program's flags as ours.
std::vector<std::string> take_operands(std::vector<std::string>& arguments, const CLI::App& app, bool stop_at_first) {
  std::vector<std::string> flags;
  std::vector<std::string> operands;
  bool only_operands = false;
  for (auto word = arguments.begin(); word != arguments.end(); ++word) {
    if (only_operands || !word->starts_with('-')) {
      operands.push_back(*word);
      only_operands = only_operands || stop_at_first;
    } else if (*word == "--") {
      only_operands = true;
    } else {
      check_spelling(*word, app);
      const CLI::Option* flag = app.get_option_no_throw(*word);
      flags.push_back(*word);
      const bool takes_value = flag != nullptr && flag->get_items_expected_max() != 0;
      if (takes_value && std::next(word) != arguments.end()) flags.push_back(*++word);
    }
  }
  arguments = std::move(flags);
  return operands;
}

}  // namespace

Invocation parse_command_line(std::vector<std::string> arguments, const Environment& environment) {
  if (arguments.empty()) refuse_with_usage("no command was given");
  const std::string name = arguments.front();
  if (name == "--help" || name == "-h" || name == "help" || name == "--version") {
    fmt::print("{}", name == "--version" ? "zeleak " ZELEAK_VERSION "\n" : overview());
    return {};
  }
  const auto* command = std::ranges::find(kCommands, name, &Command::name);
  if (command == std::end(kCommands)) {
    refuse_with_usage(fmt::format("unknown command \"{}\"{}", name, guess_at_command(arguments)));
  }
  arguments.erase(arguments.begin());

  Invocation invocation{.act = command->act, .settings = settings_in(environment)};
  CLI::App app{std::string(command->purpose)};
  app.formatter(std::make_shared<Help>(*command));
  app.footer(fmt::format("Examples:\n{}", command->examples));
  add_own_flags(app, *command, invocation);
  const Flags flags = add_table_flags(app, *command);
  invocation.operands = take_operands(arguments, app, command->launches);
  try {
    std::ranges::reverse(arguments);
    app.parse(arguments);
  } catch (const CLI::CallForHelp&) {
    fmt::print("{}", app.help());
    return {};
  } catch (const CLI::ParseError& error) {
    throw OptionError(fmt::format("{}; see zeleak {} --help", error.what(), name));
  }

  // A variable that is meant for another command must not stop this one.
  std::erase_if(invocation.settings, [&](const auto& entry) {
    return std::ranges::count(flags, entry.first, &Flags::value_type::first) == 0;
  });
  for (const auto& [option, flag] : flags) {
    if (flag->count() != 0) invocation.settings[option] = flag->results();
  }
  for (const std::string& warning : unknown_variable_warnings(environment)) complain("warning: " + warning);
  if (!invocation.for_library.empty()) invocation.act = report_for_library;
  return invocation;
}

}  // namespace zeleak::command
