// keepers NAME forget|tidy [COUNT]: programs in which the runtime, or exit(), could be taken to keep an object.
// keepers library FUNCTION COUNT PATH: calls a function of stand_ins.cpp, as one test of a suite.
#include <dlfcn.h>
#include <zeleak/zeleak.h>

#include <cstdlib>
#include <string>
#include <sycl/sycl.hpp>
#if __has_include(<sycl/ext/oneapi/experimental/async_alloc/async_alloc.hpp>)
#include <sycl/ext/oneapi/experimental/async_alloc/async_alloc.hpp>
#endif
#include <thread>
#include <vector>

namespace {

bool forgets = false;
int count = 0;

sycl::ext::oneapi::experimental::device_global<int> counter;
constexpr sycl::specialization_id<int> kFactor{1};

class Empty;
sycl::event launch(sycl::queue& queue) {
  return queue.single_task<Empty>([] {});  // @keeper_launch
}

std::vector<sycl::event*> boxed_events(sycl::queue& queue, int how_many) {
  std::vector<sycl::event*> events;
  events.reserve(static_cast<std::size_t>(how_many));
  for (int i = 0; i < how_many; ++i) events.push_back(new sycl::event(launch(queue)));
  return events;
}

void finish_with(const std::vector<sycl::event*>& events) {
  for (const sycl::event* event : events) {
    if (!forgets) delete event;
  }
}

sycl::queue& kept_queue(bool in_order) {
  const zeleak_mark_t mark = zeleak_mark();
  auto* queue = in_order ? new sycl::queue(sycl::property::queue::in_order()) : new sycl::queue;
  zeleak_ignore_since(mark);
  return *queue;
}

void waited_by_thread(sycl::queue& queue) {
  const std::vector<sycl::event*> events = boxed_events(queue, count);
  std::thread([&] {
    for (sycl::event* event : events) event->wait();
  }).join();
  finish_with(events);
}

void host_task_after(sycl::queue& queue, const std::vector<sycl::event*>& events) {
  queue.submit([&](sycl::handler& handler) {
    for (const sycl::event* event : events) handler.depends_on(*event);
    handler.host_task([] {});
  });
  queue.wait();
}

void waited_by_host_tasks(sycl::queue& queue) {
  for (int i = 0; i < count; ++i) {
    const std::vector<sycl::event*> one = boxed_events(queue, 1);
    host_task_after(queue, one);
    finish_with(one);
  }
}

void waited_by_one_host_task(sycl::queue& queue) {
  const std::vector<sycl::event*> events = boxed_events(queue, count);
  host_task_after(queue, events);
  finish_with(events);
}

[[noreturn, gnu::noinline]] void give_up() { std::exit(0); }

void use(sycl::queue& queue, sycl::buffer<int>& buffer) {
  queue.submit([&](sycl::handler& handler) {
    const sycl::accessor data(buffer, handler, sycl::write_only, sycl::no_init);
    handler.single_task([=] { data[0] = 1; });
  });
}

// With a count it boxes so many events, and without one it allocates.
void exits() {
  sycl::queue queue;
  sycl::buffer<int> numbers(10);
  use(queue, numbers);
  finish_with(boxed_events(queue, count));
  void* memory = count == 0 ? sycl::malloc_device(256, queue) : nullptr;  // @before_exit
  queue.wait();
  if (!forgets) sycl::free(memory, queue);
  give_up();
}

#ifdef SYCL_EXT_ONEAPI_ASYNC_MEMORY_ALLOC
void allocates_in_order() {
  sycl::queue queue{sycl::property::queue::in_order()};
  for (int i = 0; i < count; ++i) {
    void* memory = sycl::ext::oneapi::experimental::async_malloc(queue, sycl::usm::alloc::device, 4096);  // @async
    queue.memset(memory, 0, 4096);
    if (!forgets || i != 0) sycl::ext::oneapi::experimental::async_free(queue, memory);
  }
  queue.wait();
}
#endif

// intel/llvm#15111. No device has work-groups of this size.
void streams() {
  sycl::queue queue;
  const std::size_t size = forgets ? std::size_t{1} << 20 : 1;
  try {
    queue.submit([&](sycl::handler& handler) {  // @stream_submit
      sycl::stream out(64, 16, handler);
      handler.parallel_for(sycl::nd_range<1>(size, size), [=](sycl::nd_item<1>) { out << ""; });
    });
    queue.wait();
  } catch (const sycl::exception&) {
    std::puts("thrown");
  }
}

// All that makes the runtime keep something that only its own frames tell from the program's.
void needs_names(sycl::queue& queue) {
  sycl::buffer<int> numbers(10);
  const zeleak_mark_t mark = zeleak_mark();
  queue.single_task([] { counter.get() = 1; });
  queue.submit([](sycl::handler& handler) {
    handler.set_specialization_constant<kFactor>(2);
    handler.single_task([](sycl::kernel_handler kernel) { (void)kernel.get_specialization_constant<kFactor>(); });
  });
  sycl::event last = launch(queue);
  for (int i = 0; i < 3; ++i) {
    last = queue.submit([&](sycl::handler& handler) {
      handler.depends_on(last);
      handler.host_task([] {});
    });
    queue.wait();
    last = queue.single_task(last, [] {});
  }
  last = sycl::event();
  void* memory = sycl::malloc_device(256, queue);  // @beside_nameless
  queue.wait();
  if (!forgets) sycl::free(memory, queue);
  std::printf("%zu\n", zeleak_report_since(mark));
  use(queue, numbers);
  const zeleak_mark_t later = zeleak_mark();
  for (int i = 0; i < 40; ++i) use(queue, numbers);
  queue.wait();
  std::printf("%zu\n", zeleak_report_since(later));
}

void calls_library(const char* path, const char* function) {
  const zeleak_mark_t mark = zeleak_mark();
  reinterpret_cast<void (*)(int)>(dlsym(dlopen(path, RTLD_NOW), function))(count);
  std::printf("%zu\n", zeleak_report_since(mark));
}

}  // namespace

int main(int number, char** words) try {
  const std::string name = words[1];
  forgets = std::string(words[2]) == "forget";
  count = number > 3 ? std::stoi(words[3]) : 0;
  const bool in_order = number > 4;
  if (name == "thread") waited_by_thread(kept_queue(in_order));
  if (name == "host_tasks") waited_by_host_tasks(kept_queue(in_order));
  if (name == "one_host_task") waited_by_one_host_task(kept_queue(in_order));
  if (name == "library") calls_library(words[4], words[2]);
  if (name == "exit") exits();
  if (name == "returns") finish_with(boxed_events(kept_queue(in_order), count));
  if (name == "stream") streams();
  if (name == "nameless") needs_names(kept_queue(in_order));
#ifdef SYCL_EXT_ONEAPI_ASYNC_MEMORY_ALLOC
  if (name == "async") allocates_in_order();
#endif
} catch (const std::exception& error) {
  std::puts(error.what());
  return 1;
}
