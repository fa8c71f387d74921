// The words for a process that a signal has ended. What it had live is mostly what it was still using, so no format
// that is meant for people calls that a leak.
#pragma once

#include <string>
#include <vector>

#include "analysis/findings.hpp"

namespace zeleak {

// "./app (pid 4711) was killed by signal 11 (...)" for each such process, and then what to do. Empty if none was.
std::vector<std::string> crash_lines(const Report& report);

// A heading, and a line for each of the largest sites. Empty if nothing was live.
std::vector<std::string> live_when_ended_lines(const Report& report);

}  // namespace zeleak
