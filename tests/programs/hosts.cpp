// What a host may do to descriptors, signals and threads. Each prints what it observes, to be compared with an
// untraced run.
#include <dirent.h>
#include <fcntl.h>
#include <malloc.h>
#include <pthread.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <csignal>
#include <fstream>
#include <stdexcept>
#include <string_view>
#include <thread>
#include <vector>

#include "gpu.hpp"
#include "scenario.hpp"

namespace {

void churn_for_ever(ze_event_pool_handle_t pool) {
  for (;;) {
    ze_event_handle_t event = nullptr;
    if (zeEventCreate(pool, &kEvent, &event) == ZE_RESULT_SUCCESS) zeEventDestroy(event);
  }
}

void set_limit(int resource, rlim_t value) {
  const rlimit limit{value, value};
  require(setrlimit(resource, &limit) == 0);
}

}  // namespace

SCENARIO(closes_stderr) {
  const Gpu gpu;
  gpu.queue();
  close(STDERR_FILENO);
  if (*argument(0) != '\0') require(open(argument(0), O_WRONLY | O_CREAT, 0600) == STDERR_FILENO);
}

// Every descriptor from the first argument on comes to name the file, so whatever the tracer writes or closes shows.
SCENARIO(reuses_all_descriptors) {
  const Gpu gpu;
  std::vector<int> held;
  DIR* directory = opendir("/proc/self/fd");
  while (const dirent* entry = readdir(directory)) {
    held.push_back(static_cast<int>(std::strtol(entry->d_name, nullptr, 10)));
  }
  closedir(directory);
  const int file = open(argument(1), O_WRONLY | O_CREAT, 0600);
  for (const int fd : held) {
    if (fd >= static_cast<int>(number(0))) dup2(file, fd);
  }
  auto* pool = gpu.pool();
  for (int i = 0; i < 20'000; ++i) event_in(pool);  // the ledger has to grow
  if (fork() == 0) {
    for (const int fd : held) require(fcntl(fd, F_GETFD) != -1);
    _exit(0);
  }
  int status = 0;
  require(wait(&status) > 0 && status == 0);
}

SCENARIO(closes_all_descriptors) {
  const Gpu gpu;
  for (int fd = 3; fd < 4096; ++fd) close(fd);
  auto* pool = gpu.pool();
  for (int i = 0; i < 20'000; ++i) event_in(pool);
}

SCENARIO(has_no_descriptor_left) {
  const Gpu gpu;
  gpu.queue();
  set_limit(RLIMIT_NOFILE, 16);
  while (open("/dev/null", O_RDONLY) >= 0) {
  }
}

SCENARIO(moves_and_forgets) {
  const char* driver = std::getenv("ZE_ENABLE_ALT_DRIVERS");
  const char* counts = std::getenv("ZESIM_COUNTS");
  require(chdir("/") == 0 && clearenv() == 0);
  setenv("ZE_ENABLE_ALT_DRIVERS", driver, 1);
  setenv("ZESIM_COUNTS", counts, 1);
  const Gpu gpu;
  gpu.queue();
}

SCENARIO(shows_its_state) {
  const auto show = [] {
    for (int signal = 1; signal < SIGRTMIN; ++signal) {
      struct sigaction action {};
      sigset_t mask;
      pthread_sigmask(SIG_BLOCK, nullptr, &mask);
      if (sigaction(signal, nullptr, &action) == 0) {
        std::printf("%d%d", int{action.sa_handler != SIG_DFL}, sigismember(&mask, signal));
      }
    }
    const int lowest = dup(STDIN_FILENO);
    close(lowest);
    int threads = 0;
    DIR* tasks = opendir("/proc/self/task");
    while (readdir(tasks) != nullptr) ++threads;
    closedir(tasks);
    std::printf(" descriptor %d, threads %d\n", lowest, threads);
  };
  const Gpu gpu;
  errno = EDOM;
  auto* queue = gpu.queue();
  zeCommandQueueDestroy(queue);
  zeCommandQueueDestroy(queue);
  std::printf("errno %d\n", errno);
  show();
}

SCENARIO(minds_sigchld) {
  const auto tell = [](int) { require(write(STDOUT_FILENO, "SIGCHLD\n", 8) == 8); };
  std::signal(SIGCHLD, std::string_view(argument(0)) == "ignored" ? SIG_IGN : +tell);
  const Gpu gpu;
  gpu.queue();
}

SCENARIO(throws_exceptions) {
  try {
    const Gpu gpu;
    gpu.queue();
    throw std::runtime_error("thrown");
  } catch (const std::exception& error) {
    std::puts(error.what());
  }
}

SCENARIO(exits_while_threads_call) {
  const Gpu gpu;
  auto* pool = gpu.pool();
  for (int i = 0; i < 4; ++i) std::thread(churn_for_ever, pool).detach();
  usleep(20'000);
  std::exit(0);
}

// The thread lives to do it only if the process lingers: the report's command is the only child that it ever has.
SCENARIO(thread_crashes_after_the_end) {
  const Gpu gpu;
  gpu.queue();
  std::thread([] {
    for (siginfo_t child{}; waitid(P_ALL, 0, &child, WEXITED | WNOHANG | WNOWAIT | __WALL) != 0;) {
    }
    std::raise(static_cast<int>(number(0)));
  }).detach();
}

SCENARIO(exits_while_a_thread_reads) {
  const Gpu gpu;
  gpu.queue();
  std::array<int, 2> ends{};
  require(pipe(ends.data()) == 0 && dup2(ends[0], STDIN_FILENO) == STDIN_FILENO);
  std::thread([] { std::getchar(); }).detach();
  usleep(20'000);
}

SCENARIO(cancels_threads) {
  const Gpu gpu;
  auto* pool = gpu.pool();
  for (int i = 0; i < 20; ++i) {
    std::thread thread([pool] {
      pthread_cancel(pthread_self());  // pending from the thread's first call on
      ok(zeEventDestroy(event_in(pool)));
      pthread_testcancel();
      require(false);
    });
    thread.join();
  }
  ok(zeEventPoolDestroy(pool));
}

SCENARIO(calls_from_a_thread_destructor) {
  const Gpu gpu;
  pthread_key_t key{};
  pthread_key_create(&key,
                     [](void* queue) { ok(zeCommandQueueDestroy(static_cast<ze_command_queue_handle_t>(queue))); });
  std::thread([&] { pthread_setspecific(key, gpu.queue()); }).join();
}

// Prints by how many bytes the heap grew over all threads but the first few.
SCENARIO(many_short_threads) {
  const Gpu gpu;
  const auto heap_after = [&](int threads) {
    for (int i = 0; i < threads; ++i) std::thread([&] { ok(zeCommandQueueDestroy(gpu.queue())); }).join();
    return static_cast<long>(mallinfo2().uordblks);
  };
  const long before = heap_after(10);
  std::printf("%ld\n", heap_after(1000) - before);
}

SCENARIO(calls_on_a_small_stack) {
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, 64 << 10);
  pthread_t thread{};
  const auto body = [](void*) -> void* { return Gpu().queue(); };
  require(pthread_create(&thread, &attributes, body, nullptr) == 0 && pthread_join(thread, nullptr) == 0);
}

SCENARIO(forks_while_threads_call) {
  const Gpu gpu;
  auto* pool = gpu.pool();
  std::atomic<bool> done = false;
  std::vector<std::jthread> threads(3);
  for (auto& thread : threads) {
    thread = std::jthread([&] {
      while (!done) std::jthread([&] { ok(zeEventDestroy(event_in(pool))); }).join();
    });
  }
  for (int i = 0; i < 50; ++i) {
    if (fork() == 0) {
      ok(zeEventDestroy(event_in(pool)));
      _exit(0);
    }
    int status = 0;
    require(wait(&status) > 0 && status == 0);
  }
  done = true;
  threads.clear();
  ok(zeEventPoolDestroy(pool));
}

// Holds this many events at once. A second argument leaves the process no memory beyond what it has.
SCENARIO(holds_many) {
  const Gpu gpu;
  auto* pool = gpu.pool();
  std::vector<ze_event_handle_t> events(number(0));
  if (*argument(1) != '\0') {
    std::puts("limited");  // which allocates the stream's buffer
    rlim_t pages = 0;
    std::ifstream("/proc/self/statm") >> pages;
    set_limit(RLIMIT_AS, pages * 4096);
  }
  for (auto& event : events) event = event_in(pool);
  for (auto* event : events) ok(zeEventDestroy(event));
  ok(zeEventPoolDestroy(pool));
  std::puts("done");
}
