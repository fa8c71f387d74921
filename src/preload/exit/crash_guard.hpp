// The report at exit keeps the process alive after its libraries have been torn down. A thread that is still inside a
// driver then crashes, though untraced the process would have ended first. While this lives, such a thread is stopped.
#pragma once

#include <array>
#include <csignal>

namespace zeleak::preload {

class CrashGuard {
 public:
  CrashGuard() noexcept;
  CrashGuard(const CrashGuard&) = delete;
  CrashGuard& operator=(const CrashGuard&) = delete;
  ~CrashGuard();

 private:
  static constexpr std::array kCrashes{SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT};
  std::array<struct sigaction, kCrashes.size()> previous_{};
};

}  // namespace zeleak::preload
