// Finding ledgers, on disk and in running processes.
#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "analysis/findings.hpp"
#include "ledger/read/snapshot.hpp"
#include "os/descriptor.hpp"
#include "symbols/symbolizer.hpp"

namespace zeleak::command {

// In order of name.
std::vector<std::string> files_in(const std::string& directory, std::string_view prefix, std::string_view suffix);

// Throws, naming the file.
ledger::Snapshot read_ledger(const std::string& path, ledger::Extent extent);

// What the process holds now if it is traced, and otherwise what its traced descendants hold, as those of a launcher.
// Throws if there is neither, and says why.
std::vector<ledger::Snapshot> read_running(pid_t pid, ledger::Extent extent);

bool has_library_loaded(pid_t pid);

// As far as the ledger and this machine's process table tell.
Ending ending_of(const ledger::Snapshot& snapshot);

// Of a process that should have ended. One that is still running has not leaked yet, and makes the trace incomplete.
Report final_report_of(const ledger::Snapshot& snapshot, Ending ending, Symbolizer& symbolizer, bool job_has_passed);

}  // namespace zeleak::command
