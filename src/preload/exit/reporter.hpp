// Runs the zeleak command that is installed with this library, without the program noticing.
#pragma once

#include <string>
#include <vector>

namespace zeleak::preload {

struct ReporterStreams {
  int ledger = -1;
  int output = -1;  // -1: the program's own stdout
  int error = -1;   // -1: nowhere
};

// Returns its exit status. Throws, with the cause, if it could not run to its end.
int run_reporter(const std::vector<std::string>& arguments, const std::vector<std::string>& environment,
                 const ReporterStreams& streams);

}  // namespace zeleak::preload
