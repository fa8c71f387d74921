// Writes a report so that the file is either whole or as it was, and no other report of the same run is lost.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <functional>
#include <optional>
#include <ostream>
#include <string>

namespace zeleak::command {

// Several processes of one run may be told to write the same name. The file of an earlier run is replaced; one that was
// written since this run started is another process's, and this process then adds ".PID" to its own name.
// Times are nanoseconds since 1970.
struct SharedNames {
  pid_t pid = 0;
  std::int64_t run_started = 0;
  // Set if the names have %r in them and the rank is unknown: when the process that started the run itself started.
  // That may be a launcher that we do not know, or a shell that runs one command again. To serve both, a file that was
  // written since then is moved to a name that the same wildcard finds, and the new report takes its place.
  std::optional<std::int64_t> launcher_started;

  // The run is that of the topmost ancestor with an unbroken line of traced processes down to `pid`.
  static SharedNames of(pid_t pid, bool lacks_rank);
};

using Content = std::function<void(std::ostream&)>;

bool holds_anything(const std::string& path);

// Both throw std::system_error, naming the file.
void write_in_place(int fd, const Content& content, const std::string& path);
void write_output(const std::string& path, const Content& content, const std::optional<SharedNames>& shared);

}  // namespace zeleak::command
