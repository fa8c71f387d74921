// What the library does in every process that it is preloaded into, whether or not that ever uses Level Zero.
#pragma once

#include <cstdint>
#include <string>

#include "options/environment.hpp"

namespace zeleak::preload {

// Remembers how the process started and registers the fork and exit handlers, once. The constructor calls it, and so
// does a Level Zero call that comes even earlier.
void install_process_hooks() noexcept;

// The variables of start-up, overlaid by those of now: a program may clear them, or set an option itself.
// A setuid program has none.
Environment startup_environment();
std::string startup_directory();
// Of the launcher, or null. Needs no memory.
const char* startup_run_dir() noexcept;

// Whether the descriptor names the file that was stderr at start-up.
bool is_startup_stderr(int fd);

// Tells the launcher which ledger to expect, so that it can miss one that is removed.
void announce_ledger(const std::string& run_dir, const std::string& path);
// Tells the launcher that this process could not be traced. False if that fails too.
bool report_lost_trace(const char* run_dir) noexcept;

}  // namespace zeleak::preload
