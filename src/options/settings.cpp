#include "options/settings.hpp"

#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <system_error>

#include "os/text.hpp"

namespace zeleak {
namespace {

// 0, or the errno that using the file would give.
int obstacle(const std::string& path, bool is_output) {
  struct stat status {};
  if (stat(path.c_str(), &status) == 0 && S_ISDIR(status.st_mode)) return EISDIR;
  if (!is_output) return access(path.c_str(), R_OK) == 0 ? 0 : errno;
  const std::string written = is_written_in_place(path) ? path : path.substr(0, path.rfind('/') + 1);
  return access(written.c_str(), W_OK) == 0 ? 0 : errno;
}

// A baseline may be brought up to date in place, and rules added to.
bool may_share_a_file(const Option& output, const Option& other) {
  return (output.path == &Options::json && other.path == &Options::baseline) ||
         (output.path == &Options::gen_suppressions && other.shape == Shape::input_files);
}

void check_overwrites(const Option& output, const std::string& path, const Settings& expanded) {
  for (const auto& [other, values] : expanded) {
    if (other == &output || !other->names_files() || may_share_a_file(output, *other)) continue;
    if (std::ranges::none_of(values, [&](const std::string& value) { return is_same_file(path, value); })) continue;
    throw OptionError(fmt::format("{} would overwrite {:?}, which {} names too", output.name, path, other->name));
  }
}

}  // namespace

bool is_same_file(const std::string& one, const std::string& other) {
  if (is_written_in_place(one)) return false;
  struct stat first {};
  struct stat second {};
  return one == other || (stat(one.c_str(), &first) == 0 && stat(other.c_str(), &second) == 0 &&
                          first.st_dev == second.st_dev && first.st_ino == second.st_ino);
}

bool is_written_in_place(const std::string& path) {
  struct stat status {};
  if (stat(path.c_str(), &status) != 0) return false;
  return !S_ISREG(status.st_mode) || path.starts_with("/dev/std") || path.starts_with("/dev/fd/") ||
         path.starts_with("/proc/");
}

Settings settings_in(const Environment& environment) {
  Settings settings;
  for (const Option& option : option_table()) {
    const auto text = variable(environment, option.variable());
    if (!text) continue;
    if (option.shape != Shape::input_files && option.shape != Shape::values) {
      settings[&option] = {*text};
      continue;
    }
    for (std::string_view value : split(*text, option.names_files() ? ":" : ";")) {
      if (!value.empty()) settings[&option].emplace_back(value);
    }
  }
  return settings;
}

bool lacks_wanted_rank(const Settings& settings, const Environment& environment) {
  return !mpi_rank(environment) && std::ranges::any_of(settings, [](const auto& entry) {
    const auto& [option, values] = entry;
    return option->stage == Stage::report && option->shape == Shape::output_file &&
           std::ranges::any_of(values, names_rank);
  });
}

Settings with_paths_expanded(Settings settings, const PatternFacts& facts) {
  for (auto& [option, values] : settings) {
    if (!option->names_files()) continue;
    std::erase(values, "");
    for (std::string& value : values) {
      try {
        value = expand_file_pattern(value, facts);
      } catch (const std::invalid_argument& error) {
        throw OptionError(
            fmt::format("bad value {:?} for {} ({}): {}", value, option->name, option->variable(), error.what()));
      }
    }
  }
  return settings;
}

Options options_from(const Settings& settings, Mode mode) {
  Options options = default_options(mode);
  for (const auto& [option, values] : settings) {
    for (const std::string& value : values) option->set(options, value);
  }
  return options;
}

void check_files(const Settings& expanded, Stage stage) {
  for (const auto& [option, values] : expanded) {
    if (option->stage != stage || !option->names_files() || option->shape == Shape::directory) continue;
    const bool is_output = option->shape == Shape::output_file;
    for (const std::string& path : values) {
      if (const int error = obstacle(path, is_output)) {
        throw OptionError(fmt::format("{} ({}) needs a file that can be {}: {:?}: {}", option->name, option->variable(),
                                      is_output ? "written" : "read", path, std::generic_category().message(error)));
      }
      if (is_output && stage == Stage::report) check_overwrites(*option, path, expanded);
    }
  }
}

}  // namespace zeleak
