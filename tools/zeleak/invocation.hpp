// A parsed command line, and the commands that act on one. Each returns the exit status, or throws for status 125.
#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

#include "options/settings.hpp"

namespace zeleak::command {

struct Invocation {
  int (*act)(const Invocation&) = nullptr;  // null: there was only help to print
  Settings settings;                        // the variables, and over them the flags
  std::vector<std::string> operands;

  std::optional<pid_t> pid;
  std::string for_library;

  double interval = 1;
  unsigned updates = 0;

  double timeout = 0;
  unsigned jobs = 1;
  std::vector<std::string> only;
};

Invocation parse_command_line(std::vector<std::string> arguments, const Environment& environment);

int run(const Invocation& invocation);
int report(const Invocation& invocation);
int report_for_library(const Invocation& invocation);
int diff(const Invocation& invocation);
int watch(const Invocation& invocation);
int sweep(const Invocation& invocation);

}  // namespace zeleak::command
