// How the process started, and the launcher that started it.
#pragma once

#include <cstdint>
#include <string>

#include "options/environment.hpp"

namespace zeleak::preload {

// Once, before any of the others. Every process pays for it, whether or not it ever uses Level Zero.
void remember_start() noexcept;

// The variables of start-up, overlaid by those of now: a program may clear them, or set an option itself.
// A setuid program has none.
Environment startup_environment();
std::string startup_directory();
// In nanoseconds since 1970.
std::int64_t startup_time();
// Of the launcher, or null. Needs no memory.
const char* startup_run_dir() noexcept;

// Whether the descriptor names the file that was stderr at start-up.
bool is_startup_stderr(int fd);

// Tells the launcher which ledger to expect, so that it can miss one that is removed.
void announce_ledger(const std::string& run_dir, const std::string& path);
// Tells the launcher that this process could not be traced. False if that fails too.
bool report_lost_trace(const char* run_dir) noexcept;

}  // namespace zeleak::preload
