// The ways in which a process ends, and makes others.
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <string_view>

#include "gpu.hpp"
#include "scenario.hpp"

namespace {

void wait_for_success(pid_t child) {
  int status = 0;
  require(waitpid(child, &status, 0) == child && status == 0);
}

}  // namespace

SCENARIO(leak_and_end_by) {
  Gpu gpu;
  gpu.queue();  // @before_the_end
  ok(zeContextDestroy(gpu.context));
  gpu.context = nullptr;
  const std::string_view how = argument(0);
  if (how == "exit") std::exit(static_cast<int>(number(1)));
  if (how == "_exit") _exit(0);
  if (how == "signal") std::raise(static_cast<int>(number(1)));
  if (how == "exec") execl("/proc/self/exe", "again", "leak", nullptr);
  if (how == "waiting") pause_at("ready");
}

// Each child leaks a list, and releases the queue that it inherited. The parent is clean.
SCENARIO(children_leak) {
  const Gpu gpu;
  auto* queue = gpu.queue();
  for (std::size_t i = 0; i < number(0); ++i) {
    // The system call runs no fork handler.
    const auto child = *argument(1) == '\0' ? fork() : static_cast<pid_t>(syscall(SYS_fork));
    if (child == 0) {
      gpu.list();  // @in_child
      ok(zeCommandQueueDestroy(queue));
      std::exit(0);
    }
    wait_for_success(child);
  }
  ok(zeCommandQueueDestroy(queue));
}

SCENARIO(idle_child) {
  const Gpu gpu;
  const pid_t child = fork();
  if (child == 0) std::exit(0);
  wait_for_success(child);
}

// The child lives until its input ends. With an argument it holds a list.
SCENARIO(leaves_a_daemon) {
  const Gpu gpu;
  std::array<int, 2> ends{};
  require(pipe(ends.data()) == 0);
  if (fork() == 0) {
    if (*argument(0) != '\0') gpu.list();
    for (const int fd : {ends[1], STDOUT_FILENO, STDERR_FILENO}) close(fd);
    while (std::getchar() != EOF) {
    }
    _exit(0);
  }
  close(ends[1]);
  char none = 0;
  require(read(ends[0], &none, 1) == 0);
}
