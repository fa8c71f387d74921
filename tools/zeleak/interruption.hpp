// Stopping in the middle of a report, with nothing left behind.
#pragma once

#include <atomic>
#include <string>

namespace zeleak::command {

// From now on SIGINT, SIGTERM, SIGHUP and SIGQUIT end the process, unless it was started with them ignored. A report
// first gets half a second to finish: a scheduler signals the program and then us, and most reports take no longer.
void end_on_interruption();

// A file, or a directory of files, that such an end removes.
class RemovedIfInterrupted {
 public:
  explicit RemovedIfInterrupted(std::string path);
  RemovedIfInterrupted(const RemovedIfInterrupted&) = delete;
  RemovedIfInterrupted& operator=(const RemovedIfInterrupted&) = delete;
  ~RemovedIfInterrupted();

  // Safe in a signal handler.
  static void remove_all();

 private:
  // The handler runs on the only thread, so each change to the list is one store that it sees whole or not at all.
  static inline std::atomic<RemovedIfInterrupted*> newest_ = nullptr;

  std::string path_;
  std::atomic<RemovedIfInterrupted*> older_;
};

}  // namespace zeleak::command
