#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <exception>
#include <new>

#include "delivery.hpp"
#include "interruption.hpp"
#include "invocation.hpp"
#include "job.hpp"
#include "os/descriptor.hpp"
#include "protocol.hpp"

namespace {

[[noreturn]] void end_for_lack_of_memory() {
  zeleak::command::RemovedIfInterrupted::remove_all();
  zeleak::os::write_all(STDERR_FILENO,
                        "zeleak: the zeleak command ran out of memory; raise its limit (ulimit -v), or lower "
                        "--num-callers\n");
  _exit(zeleak::kStatusFailed);
}

// In places libdw meets a failed malloc with an assertion, or not at all. Any other crash stays one.
void explain_crash(int signal) {
  if (errno == ENOMEM) end_for_lack_of_memory();
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

}  // namespace

int main(int argc, char** argv) try {
  for (const int signal : {SIGABRT, SIGSEGV}) std::signal(signal, explain_crash);
  zeleak::Environment environment;
  zeleak::add_entries(environment, environ);
  const auto invocation = zeleak::command::parse_command_line({argv + 1, argv + argc}, environment);
  return invocation.act == nullptr ? 0 : invocation.act(invocation);
} catch (const zeleak::command::CannotRun& error) {
  zeleak::command::complain(error.what());
  return error.status;
} catch (const std::bad_alloc&) {
  end_for_lack_of_memory();
} catch (const std::exception& error) {
  zeleak::command::complain(error.what());
  return zeleak::kStatusFailed;
}
