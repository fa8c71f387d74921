// What the Python package calls, beside the functions of zeleak.h. None of it starts the tracer.
#include <string>
#include <vector>

#include "options/size.hpp"
#include "os/text.hpp"
#include "preload/entry/with_process.hpp"
#include "preload/exit/reporting.hpp"
#include "preload/process/thread.hpp"
#include "tracking/python/holders.hpp"

namespace zeleak::preload {

#pragma GCC visibility push(default)
extern "C" {

std::size_t zeleak_preload_has_started() noexcept {
  return with_process([](const Process& /*process*/) { return std::size_t{1}; });
}

std::size_t zeleak_preload_suspects(std::uint32_t since, std::uint32_t until) noexcept {
  return with_process([&](const Process& process) { return count_suspects(process, {since, until}); });
}

std::size_t zeleak_preload_describe_errors(std::uint32_t since, std::uint32_t until, int fd) noexcept {
  return with_process([&](const Process& process) { return report_errors(process, {since, until}, fd); });
}

std::size_t zeleak_preload_describe_totals(std::uint32_t since, std::uint32_t until, int fd) noexcept {
  return with_process([&](const Process& process) { return write_totals(process, {since, until}, fd); });
}

std::size_t zeleak_preload_describe_sites(std::uint32_t since, std::uint32_t until, int fd) noexcept {
  return with_process([&](const Process& process) { return write_sites(process, {since, until}, fd); });
}

// The program's memory is summed under this mark from now on, or with 0 under none.
void zeleak_preload_watch(std::uint32_t mark) noexcept { inherited.watch = mark; }

std::size_t zeleak_preload_watched_peak(std::uint32_t mark) noexcept {
  return with_process([&](const Process& process) { return process.writer()->peaks.peak_of_watch(mark); });
}

std::size_t zeleak_preload_describe_peak(std::uint32_t mark, int fd) noexcept {
  return with_process([&](const Process& process) { return write_watched_sites(process, mark, fd); });
}

// 0 if it is no size.
std::size_t zeleak_preload_size_in(const char* text) noexcept try {
  return size_in(text).value_or(0);
} catch (const std::exception&) {
  return 0;
}

// Each claim is a line with a kind, an address and a path, which tabs separate.
void zeleak_preload_set_holders(const char* lines) noexcept {
  with_process([&](const Process& process) {
    std::vector<tracking::Claim> claims;
    for (const std::string_view line : split(lines, "\n")) {
      const auto fields = split(line, "\t");
      if (const auto kind = kind_named(fields[0]); kind && fields.size() == 3) {
        claims.push_back({*kind, number_in<std::uint64_t>(fields[1]).value_or(0), std::string(fields[2])});
      }
    }
    tracking::set_holders(*process.writer(), claims);
    return std::size_t{0};
  });
}

// The holders are now those at exit.
void zeleak_preload_python_ends(bool keeps_objects) noexcept {
  with_process([&](const Process& process) {
    process.writer()->region.header().python_at_exit =
        keeps_objects ? ledger::PythonAtExit::keeps_some : ledger::PythonAtExit::frees_all;
    return std::size_t{0};
  });
}

void zeleak_preload_name_cell(const char* file, const char* name) noexcept {
  with_process([&](const Process& process) {
    process.writer()->journal.name_cell(file, name);
    return std::size_t{0};
  });
}

}  // extern "C"
#pragma GCC visibility pop

}  // namespace zeleak::preload
