// The reports that a process asks for itself. The zeleak command makes them, so no debug-info library enters here.
#pragma once

#include <cstddef>
#include <cstdint>

#include "api/row.hpp"

namespace zeleak::preload {

class Tracer;

// Does not return if it changes the exit status.
void report_at_exit(int status) noexcept;

[[noreturn]] void end_with_bad_option(const char* message) noexcept;

// Ends the process with status 125 if the command cannot read the baseline.
void check_baseline(const Tracer& tracer);

void log_largest_sites(const Tracer& tracer, const Function& failed);

std::size_t count_live_since(const Tracer& tracer, std::uint32_t mark);
// Prints them, and returns how many are not suppressed.
std::size_t report_live_since(const Tracer& tracer, std::uint32_t mark);

}  // namespace zeleak::preload
