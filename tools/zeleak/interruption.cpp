#include "interruption.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <utility>

namespace zeleak::command {
namespace {

volatile std::sig_atomic_t interrupted_by = 0;

void begin_grace(int signal) {
  if (interrupted_by != 0) return;
  interrupted_by = signal;
  const itimerval half_a_second{{}, {0, 500'000}};
  setitimer(ITIMER_REAL, &half_a_second, nullptr);
}

void end_grace(int /*signal*/) {
  if (interrupted_by == 0) return;
  RemovedIfInterrupted::remove_all();
  // Dying of the signal, and not with a status, tells a shell to stop its loop too.
  std::signal(interrupted_by, SIG_DFL);
  std::raise(interrupted_by);
}

void handle(int signal, void (*handler)(int)) {
  struct sigaction action {};
  action.sa_handler = handler;
  action.sa_flags = SA_RESTART;
  sigaction(signal, &action, nullptr);
  sigset_t only;
  sigemptyset(&only);
  sigaddset(&only, signal);
  sigprocmask(SIG_UNBLOCK, &only, nullptr);
}

// By system calls, since opendir allocates.
void remove_entries(const char* path) {
  const int directory = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  alignas(dirent64) std::array<char, 4096> entries{};
  for (long size = 0; (size = syscall(SYS_getdents64, directory, entries.data(), entries.size())) > 0;) {
    for (long at = 0; at < size;) {
      const auto* entry = reinterpret_cast<const dirent64*>(entries.data() + at);
      unlinkat(directory, entry->d_name, 0);
      at += entry->d_reclen;
    }
  }
}

}  // namespace

void end_on_interruption() {
  handle(SIGALRM, end_grace);
  for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGQUIT}) {
    struct sigaction now {};
    sigaction(signal, nullptr, &now);
    if (now.sa_handler != SIG_IGN) handle(signal, begin_grace);
  }
}

RemovedIfInterrupted::RemovedIfInterrupted(std::string path) : path_(std::move(path)), older_(newest_.load()) {
  newest_ = this;
}

RemovedIfInterrupted::~RemovedIfInterrupted() {
  std::atomic<RemovedIfInterrupted*>* link = &newest_;
  while (*link != this) link = &link->load()->older_;
  *link = older_.load();
}

void RemovedIfInterrupted::remove_all() {
  for (const RemovedIfInterrupted* each = newest_; each != nullptr; each = each->older_) {
    if (unlink(each->path_.c_str()) == 0) continue;
    remove_entries(each->path_.c_str());
    rmdir(each->path_.c_str());
  }
}

}  // namespace zeleak::command
