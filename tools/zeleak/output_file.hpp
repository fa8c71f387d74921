// Writes a report so that the file is either whole or as it was.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace zeleak::command {

// Several processes of one run may be told to write the same name. All but the first add ".PID", while the file of an
// earlier run is replaced. Nothing may be left behind to tell the two apart, so the file's own time does: it is this
// run's if it was written since this process started, or if the digits below its milliseconds are this run's tag.
struct Claim {
  pid_t pid = 0;
  std::int64_t started = 0;  // nanoseconds since 1970
  std::int64_t tag = 0;

  // The run is that of the topmost ancestor with an unbroken line of traced processes down to `pid`.
  static Claim of(pid_t pid, std::int64_t started);
};

// Throws std::system_error, naming the file.
void write_output(const std::string& path, std::string_view bytes, const std::optional<Claim>& claim);

}  // namespace zeleak::command
