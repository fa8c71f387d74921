// waits NAME [NUMBER]. Correct programs, in which every `needs` guards a wait or a dependency that is necessary. With a
// number, that one is left out. It prints "done" and how many it has passed; a wrong result prints "wrong".
#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <map>
#include <numeric>
#include <span>
#include <string>
#include <sycl/sycl.hpp>
#include <thread>
#include <vector>

namespace {

namespace experimental = sycl::ext::oneapi::experimental;

constexpr int kCount = 1000;
int left_out = -1;
int passed = 0;

bool needs() { return passed++ != left_out; }
void needs_wait(sycl::event event) {
  if (needs()) event.wait();
}
std::vector<sycl::event> after(const sycl::event& event) {
  return needs() ? std::vector{event} : std::vector<sycl::event>();
}

void expect(bool holds) {
  if (!holds) std::puts("wrong");
}

// Zeros, which are freed once all queues are idle.
struct Arrays {
  int* make(sycl::usm::alloc kind, int count = kCount) {
    int* array = all.emplace_back(sycl::malloc<int>(static_cast<std::size_t>(count), queue, kind));
    queue.fill(array, 0, static_cast<std::size_t>(count)).wait();
    return array;
  }
  int* device(int count = kCount) { return make(sycl::usm::alloc::device, count); }
  int* shared(int count = kCount) { return make(sycl::usm::alloc::shared, count); }
  int* pinned(int count = kCount) { return make(sycl::usm::alloc::host, count); }

  Arrays() = default;
  Arrays(const Arrays&) = delete;
  Arrays& operator=(const Arrays&) = delete;
  ~Arrays() {
    for (sycl::queue* each : {&queue, &other, &in_order}) each->wait();
    for (int* array : all) sycl::free(array, queue);
  }

  sycl::queue queue;
  sycl::queue other{queue.get_context(), queue.get_device()};
  sycl::queue in_order{queue.get_context(), queue.get_device(), sycl::property::queue::in_order()};
  std::vector<int*> all;
};

sycl::event write(sycl::queue& queue, int* to, int value, const std::vector<sycl::event>& events = {},
                  int count = kCount, int step = 1) {
  return queue.parallel_for(count, events, [=](sycl::id<1> i) { to[i * step] = value; });  // @writes
}

sycl::event twice(sycl::queue& queue, const int* from, int* to, const std::vector<sycl::event>& events = {}) {
  return queue.parallel_for(kCount, events, [=](sycl::id<1> i) {
    to[i] = 2 * from[i];  // @doubles
  });
}

int last_of(sycl::queue& queue, const int* array, const std::vector<sycl::event>& events = {}) {
  int value = 0;
  queue.copy(array + kCount - 1, &value, 1, events).wait();
  return value;
}

void host_reads(Arrays& x) {
  int* shared = x.shared();
  needs_wait(write(x.queue, shared, 7));
  expect(shared[500] == 7);  // @host_reads
}

void host_reads_a_sum(Arrays& x) {
  int* sum = x.pinned(1);
  needs_wait(x.in_order.single_task([=] { *sum = 42; }));
  const int seen = *static_cast<volatile int*>(sum);  // @host_reads_a_sum
  expect(seen == 42);
}

void host_reads_the_end_of_a_large_array(Arrays& x) {
  constexpr int kLarge = 1 << 20;
  int* shared = x.shared(kLarge);
  needs_wait(write(x.in_order, shared, 7, {}, kLarge));
  expect(shared[kLarge - 1] == 7);
}

void host_reads_a_reduction(Arrays& x) {
  int* sum = x.shared(1);
  needs_wait(x.queue.parallel_for(sycl::range<1>(kCount), sycl::reduction(sum, sycl::plus<>()),
                                  [](auto, auto& total) { total += 1; }));
  expect(*sum == kCount);
}

void host_reads_a_histogram(Arrays& x) {
  using Atomic = sycl::atomic_ref<int, sycl::memory_order::relaxed, sycl::memory_scope::device>;
  int* bins = x.shared(10);
  needs_wait(x.queue.parallel_for(kCount, [=](sycl::id<1> i) { Atomic(bins[i % 10]).fetch_add(1); }));
  expect(bins[0] == kCount / 10);
}

void host_overwrites_input(Arrays& x) {
  int* input = x.pinned();
  int* output = x.device();
  needs_wait(twice(x.in_order, input, output));
  input[3] = 1;  // @host_overwrites
}

void thread_reads(Arrays& x) {
  int* shared = x.shared();
  needs_wait(x.queue.memset(shared, 1, 400));
  std::thread([=] { expect(shared[99] == 0x01010101); }).join();  // @thread_reads
}

void chain(Arrays& x) {
  int* a = x.device();
  int* b = x.device();
  const sycl::event first = write(x.queue, a, 3);
  const sycl::event second = twice(x.queue, a, b, after(first));
  expect(last_of(x.queue, b, after(second)) == 6);
}

void diamond(Arrays& x) {
  const std::array arrays{x.device(), x.device(), x.device()};
  const sycl::event top = write(x.queue, arrays[0], 1);
  const sycl::event left = twice(x.other, arrays[0], arrays[1], after(top));
  std::vector both = after(left);
  const sycl::event right = twice(x.in_order, arrays[0], arrays[2], {top});
  if (needs()) both.push_back(right);
  write(x.queue, arrays[0], 0, both);
}

// The block goes back to the program's pool, and the next user fills it.
void reused_block(Arrays& x) {
  int* block = x.device();
  needs_wait(twice(x.in_order, block, x.device()));
  x.other.memset(block + 100, 0, 40);  // @refills
}

void double_buffering(Arrays& x) {
  const std::array staging{x.pinned(), x.pinned()};
  int* device = x.device();
  std::array<sycl::event, 2> copies;
  for (std::size_t round = 0; round < 4; ++round) {
    if (round >= 2) needs_wait(copies.at(round % 2));
    std::fill_n(staging.at(round % 2), kCount, static_cast<int>(round));
    copies.at(round % 2) = x.in_order.copy(staging.at(round % 2), device, kCount);
  }
}

struct View {
  int size;
  int* values;
};

void resized_view(Arrays& x) {
  const View old{kCount, sycl::malloc_device<int>(kCount, x.queue)};
  int* larger = x.device(2 * kCount);
  x.in_order.memset(old.values, 0, kCount * sizeof(int)).wait();
  needs_wait(
      x.in_order.parallel_for(kCount, [=](sycl::id<1> i) { larger[i] = old.values[i] + old.size; }));  // @copies_view
  sycl::free(old.values, x.queue);                                                                     // @frees_view
}

void freed_argument(Arrays& x) {
  int* array = sycl::malloc_device<int>(kCount, x.queue);
  needs_wait(write(x.queue, array, 1));
  sycl::free(array, x.queue);
}

void upload_from(Arrays& x, std::size_t count) {
  int* device = x.device(static_cast<int>(count));
  const std::vector<int> values(count, 5);
  needs_wait(x.in_order.copy(values.data(), device, count));  // @uploads
}

void source_dies(Arrays& x) { upload_from(x, 100); }
void large_source_dies(Arrays& x) { upload_from(x, 1 << 20); }

void source_is_reused(Arrays& x) {
  int* device = x.device();
  std::vector<int> values(kCount, 5);
  needs_wait(x.in_order.copy(values.data(), device, kCount));
  values.back() = 6;
  expect(last_of(x.in_order, device) == 5);
}

void download(Arrays& x) {
  int* device = x.device();
  write(x.in_order, device, 9);
  static int value = 0;
  needs_wait(x.in_order.copy(device, &value, 1));
  expect(value == 9);
}

void barrier(Arrays& x) {
  const std::array arrays{x.device(), x.device(), x.device(), x.device(), x.device(), x.device()};
  write(x.queue, arrays[0], 4);
  if (needs()) x.queue.ext_oneapi_submit_barrier();
  for (int* each : std::span(arrays).subspan(1)) twice(x.queue, arrays[0], each);
  x.queue.wait();
  expect(last_of(x.queue, arrays[5]) == 8);
}

void barrier_between_queues(Arrays& x) {
  int* a = x.device();
  int* b = x.device();
  const sycl::event first = write(x.other, a, 4);
  if (needs()) x.in_order.ext_oneapi_submit_barrier({first});
  twice(x.in_order, a, b);
}

void host_task(Arrays& x) {
  int* shared = x.shared();
  const sycl::event kernel = write(x.queue, shared, 2);
  x.queue
      .submit([&](sycl::handler& handler) {
        handler.depends_on(after(kernel));
        handler.host_task([=] { expect(shared[1] == 2); });  // @in_host_task
      })
      .wait();
}

void graph(Arrays& x) {
  int* a = x.device();
  int* b = x.shared();
  experimental::command_graph recorded(x.queue);
  const auto first =
      recorded.add([&](sycl::handler& handler) { handler.parallel_for(kCount, [=](sycl::id<1> i) { a[i] = 5; }); });
  const auto second =
      recorded.add([&](sycl::handler& handler) { handler.parallel_for(kCount, [=](sycl::id<1> i) { b[i] = a[i]; }); });
  if (needs()) recorded.make_edge(const_cast<experimental::node&>(first), const_cast<experimental::node&>(second));
  auto runnable = recorded.finalize();
  needs_wait(x.queue.ext_oneapi_graph(runnable));
  expect(b[0] == 5 || left_out == 0);
  x.queue.wait();
}

void saves_result(Arrays& x) {
  int* shared = x.shared();
  needs_wait(write(x.queue, shared, 7));
  const int null = open("/dev/null", O_WRONLY);
  expect(::write(null, shared, 400) == 400);  // @saves_result
  close(null);
}

void thread_waits(Arrays& x) {
  int* shared = x.shared();
  sycl::event event = write(x.queue, shared, 7);
  std::thread([&] { needs_wait(event); }).join();
  expect(shared[0] == 7);
}

void polls_event(Arrays& x) {
  int* shared = x.shared();
  const sycl::event event = write(x.queue, shared, 7);
  for (const bool polls = needs(); polls && event.get_info<sycl::info::event::command_execution_status>() !=
                                                sycl::info::event_command_status::complete;) {
    std::this_thread::yield();
  }
  expect(shared[0] == 7);
}

template <class T>
using SystemAtomic = sycl::atomic_ref<T, sycl::memory_order::acq_rel, sycl::memory_scope::system>;

void polls_atomic_flag(Arrays& x) {
  int* shared = x.shared();
  int* flag = x.pinned(1);
  write(x.in_order, shared, 7);
  x.in_order.single_task([=] { SystemAtomic<int>(*flag).store(1); });
  for (const bool polls = needs(); polls && std::atomic_ref(*flag).load() == 0;) std::this_thread::yield();
  expect(shared[0] == 7);
}

// The flag is set by a plain store, and then by a fill. What it announces includes a download.
void polls_plain_flag(Arrays& x) {
  int* shared = x.shared();
  int* flags = x.shared(16);
  write(x.in_order, shared, 7);
  x.in_order.single_task([=] { flags[3] = 1; });
  while (static_cast<volatile int*>(flags)[3] == 0) continue;
  expect(shared[0] == 7);
  static int value = 0;
  x.in_order.copy(shared, &value, 1);
  x.in_order.memset(flags + 8, 1, sizeof(int));
  while (static_cast<volatile int*>(flags)[8] == 0) usleep(1000);
  expect(value == 7);
}

void polls_two_flags(Arrays& x) {
  const std::array<volatile int*, 2> flags{x.pinned(1), x.pinned(1)};
  x.queue.memset(const_cast<int*>(flags[0]), 1, sizeof(int));
  x.other.memset(const_cast<int*>(flags[1]), 1, sizeof(int));
  while (*flags[0] == 0 && *flags[1] == 0) continue;
}

// These need no wait at all.

void disjoint_bytes(Arrays& x) {
  char* bytes = reinterpret_cast<char*>(x.device());
  for (const int start : {0, 1}) {
    (start == 0 ? x.queue : x.other).parallel_for(2 * kCount, [=](sycl::id<1> i) { bytes[2 * i + start] = 1; });
  }
  int* counter = x.device(1);
  for (sycl::queue* queue : {&x.queue, &x.other}) {
    queue->parallel_for(kCount, [=](sycl::id<1>) { SystemAtomic<int>(*counter).fetch_add(1); });
  }
  int* input = x.shared();
  const std::array outputs{x.device(), x.device()};
  twice(x.queue, input, outputs[0]);
  twice(x.other, input, outputs[1]);
  expect(input[5] == 0);
}

void host_fills_other_half(Arrays& x) {
  int* shared = x.shared();
  sycl::event event = write(x.queue, shared, 1, {}, kCount / 2);
  std::fill(shared + kCount / 2, shared + kCount, 2);
  event.wait();
  expect(std::accumulate(shared, shared + kCount, 0) == 1500);
}

// Each gets a page that a kernel is using too. Those that bypass the C library only read it, or have another.
void system_calls(Arrays& x) {
  int* output = x.shared();
  int* input = x.pinned();
  int* untouched = x.shared();
  int* result = x.device();
  const int zeros = open("/dev/zero", O_RDWR);
  std::array<int, 2> ends{};
  expect(pipe(ends.data()) == 0);
  write(x.queue, output, 1, {}, kCount / 2);
  expect(read(zeros, output + kCount / 2, 400) == 400);
  twice(x.queue, input, result);
  expect(syscall(SYS_write, ends[1], input, 400) == 400);
  std::FILE* file = fdopen(ends[1], "w");
  std::setvbuf(file, nullptr, _IONBF, 0);
  expect(std::fwrite(output + kCount / 2, 4, 100, file) == 100);
  expect(syscall(SYS_read, zeros, untouched, 400) == 400);
  std::fclose(file);
  close(ends[0]);
  close(zeros);
}

void buffers(Arrays& x) {
  std::vector<int> values(kCount, 1);
  {
    sycl::buffer numbers(values);
    for (sycl::queue* queue : {&x.queue, &x.other, &x.in_order, &x.queue}) {
      queue->submit([&](sycl::handler& handler) {
        const sycl::accessor each(numbers, handler);
        handler.parallel_for(kCount, [=](sycl::id<1> i) { each[i] *= 2; });
      });
      if (queue == &x.other) expect(sycl::host_accessor(numbers, sycl::read_only)[0] == 4);
    }
  }
  expect(values.back() == 16);
}

void round_trip(Arrays& x) {
  const std::array arrays{x.device(), x.device()};
  std::vector<int> values(kCount, 3);
  x.in_order.copy(values.data(), arrays[0], kCount);
  twice(x.in_order, arrays[0], arrays[1]);
  x.in_order.copy(arrays[1], values.data(), kCount);
  x.in_order.copy(values.data(), arrays[0], kCount);
  expect(last_of(x.in_order, arrays[0]) == 6 && values[0] == 6);
}

void exits_with_work_pending(Arrays& x) {
  int* shared = x.shared();
  static int value = 0;
  write(x.in_order, shared, 1);
  x.in_order.copy(shared, &value, 1);
  std::puts("done 0");
  std::fflush(stdout);
  std::_Exit(0);
}

const std::map<std::string, std::function<void(Arrays&)>> kCases = {
#define CASE(name) \
  { #name, name }
    CASE(host_reads),
    CASE(host_reads_a_sum),
    CASE(host_reads_the_end_of_a_large_array),
    CASE(host_reads_a_reduction),
    CASE(host_overwrites_input),
    CASE(thread_reads),
    CASE(chain),
    CASE(diamond),
    CASE(reused_block),
    CASE(double_buffering),
    CASE(resized_view),
    CASE(freed_argument),
    CASE(source_dies),
    CASE(large_source_dies),
    CASE(source_is_reused),
    CASE(download),
    CASE(barrier),
    CASE(barrier_between_queues),
    CASE(host_task),
    CASE(graph),
    CASE(saves_result),
    CASE(thread_waits),
    CASE(polls_event),
    CASE(polls_atomic_flag),
    CASE(polls_plain_flag),
    CASE(polls_two_flags),
    CASE(host_reads_a_histogram),
    CASE(disjoint_bytes),
    CASE(host_fills_other_half),
    CASE(system_calls),
    CASE(buffers),
    CASE(round_trip),
    CASE(exits_with_work_pending),
#undef CASE
};

}  // namespace

int main(int count, char** words) {
  if (count < 2) return 2;
  if (count > 2) left_out = std::atoi(words[2]);
  {
    Arrays arrays;
    kCases.at(words[1])(arrays);
  }
  std::printf("done %d\n", passed);
}
