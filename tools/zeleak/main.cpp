#include <unistd.h>

#include <exception>

#include "api/status.hpp"
#include "delivery.hpp"
#include "invocation.hpp"
#include "job.hpp"

int main(int argc, char** argv) try {
  zeleak::Environment environment;
  zeleak::add_entries(environment, environ);
  const auto invocation = zeleak::command::parse_command_line({argv + 1, argv + argc}, environment);
  return invocation.act == nullptr ? 0 : invocation.act(invocation);
} catch (const zeleak::command::CannotRun& error) {
  zeleak::command::complain(error.what());
  return error.status;
} catch (const std::exception& error) {
  zeleak::command::complain(error.what());
  return zeleak::kStatusFailed;
}
