// The reports that a process asks for itself. The zeleak command makes them, so no debug-info library enters here.
#pragma once

#include <cstddef>
#include <cstdint>

#include "api/row.hpp"
#include "ledger/read/snapshot.hpp"
#include "preload/process/process.hpp"

namespace zeleak::preload {

// Does not return if it changes the exit status.
void report_at_exit(int status) noexcept;

// Throws OptionError if the process is to judge itself by a baseline that the command cannot read.
void check_baseline(const Process& process);

// Logs the error with its stacks, unless a rule or the baseline accepts it. Says whether none does.
bool log_error(const Process& process, const ledger::Error& error) noexcept;

void log_largest_sites(const Process& process, const Function& failed);

// The program's live objects of a period. The first of these is quick, and may count some that are a runtime's.
std::size_t count_suspects(const Process& process, ledger::Period period);
std::size_t count_live(const Process& process, ledger::Period period);

// Prints them on the descriptor, and returns how many are not suppressed.
std::size_t report_live(const Process& process, ledger::Period period, int fd);

// The same for the errors and warnings that last happened in the period, and fail the gate.
std::size_t report_errors(const Process& process, ledger::Period period, int fd);

// Writes "STACK KIND COUNT BYTES" for each group of suspects, and returns how many lines that is.
std::size_t write_totals(const Process& process, ledger::Period period, int fd);

// These write the command's answer to request::kSites and request::kWatched. They return 1 if it has failed, and then
// write the cause.
std::size_t write_sites(const Process& process, ledger::Period period, int fd);
std::size_t write_watched_sites(const Process& process, std::uint32_t watch, int fd);

}  // namespace zeleak::preload
