// owners NAME forget|tidy [NUMBER]: SYCL programs that forget an object, each with a twin that releases it.
#include <zeleak/zeleak.h>

#include <future>
#include <map>
#include <memory>
#include <random>
#include <string>
#include <sycl/sycl.hpp>
#include <thread>

namespace {

constexpr std::size_t kLarge = std::size_t{64} << 20;
const sycl::property::queue::in_order kInOrder;
bool forgets = false;
unsigned number = 0;

template <class T>
void finish_with(T* object) {
  if (!forgets) delete object;
}

void finish_with(void* memory, const sycl::queue& queue) {
  if (!forgets) sycl::free(memory, queue);
}

template <int kNumber>
class Kernel;

template <int kNumber>
[[gnu::always_inline]] inline sycl::event launch(sycl::queue& queue) {
  return queue.single_task<Kernel<kNumber>>([] {});
}

[[gnu::noinline]] void use(sycl::queue& queue, sycl::buffer<int>& buffer) {
  queue.submit([&](sycl::handler& handler) {  // @buffer_used
    const sycl::accessor data(buffer, handler, sycl::write_only, sycl::no_init);
    handler.single_task([=] { data[0] = 1; });
  });
  queue.wait();
}

void allocations(std::size_t bytes, int count) {
  sycl::queue queue;
  for (int i = 0; i < count; ++i) finish_with(sycl::malloc_device(bytes, queue), queue);  // @usm
}

void events(const sycl::property_list& properties) {
  sycl::queue queue(properties);
  for (int i = 0; i < 100; ++i) {
    finish_with(new sycl::event(queue.submit([](sycl::handler& handler) { handler.single_task([] {}); })));  // @events
  }
  queue.wait();
}

void second_queue() {
  sycl::queue first;
  launch<0>(first).wait();
  finish_with(new sycl::queue);  // @second_queue
}

void buffer() {
  sycl::queue queue;
  auto* numbers = new sycl::buffer<int>(1000);
  use(queue, *numbers);
  use(queue, *numbers);
  finish_with(numbers);
}

void context() {
  auto* own = new sycl::context(sycl::device());  // @context
  sycl::queue queue(*own, sycl::device());
  launch<0>(queue).wait();
  finish_with(own);
}

class InBundle;

void bundle() {
  sycl::queue queue;
  using Bundle = sycl::kernel_bundle<sycl::bundle_state::executable>;
  auto* built =
      new Bundle(sycl::get_kernel_bundle<InBundle, sycl::bundle_state::executable>(queue.get_context()));  // @bundle
  queue.submit([&](sycl::handler& handler) {
    handler.use_kernel_bundle(*built);
    handler.single_task<InBundle>([] {});
  });
  queue.wait();
  finish_with(built);
}

// All that makes the runtime keep something for itself.
void busy_work(sycl::queue& queue) {
  int* sum = sycl::malloc_shared<int>(1, queue);
  queue.parallel_for(sycl::range<1>(4096), sycl::reduction(sum, sycl::plus<>()),
                     [](sycl::id<1>, auto& total) { total += 1; });
  queue.wait();
  sycl::event last = launch<0>(queue);
  for (int i = 0; i < 3; ++i) {
    last = queue.memset(sum, 0, sizeof *sum, last);
    last = queue.submit([&](sycl::handler& handler) {
      handler.depends_on(last);
      handler.host_task([] {});
    });
  }
  queue.wait();  // or SYCL 2025.3 may lose the commands that follow, and the queue with them, traced or not
  queue.submit([](sycl::handler& handler) {
    sycl::stream out(64, 16, handler);
    handler.single_task([=] { out << ""; });
  });
  queue.ext_oneapi_submit_barrier();
  sycl::buffer<int> numbers(10);
  use(queue, numbers);
  launch<0>(queue);
  queue.wait();
  sycl::free(sum, queue);
}

void busy_queue(const sycl::property_list& properties) {
  auto* queue = new sycl::queue(properties);  // @busy_queue
  busy_work(*queue);
  finish_with(queue);
}

[[gnu::noinline]] sycl::queue& kept_queue(bool ignores) {
  const zeleak_mark_t mark = zeleak_mark();
  auto* queue = new sycl::queue(kInOrder);  // @kept_queue
  if (ignores) zeleak_ignore_since(mark);
  launch<0>(*queue).wait();
  return *queue;
}

// NUMBER says what else it does.
[[gnu::noinline]] void beside_kept_queue(bool ignores) {
  sycl::queue& queue = kept_queue(ignores);
  if (number == 1) launch<1>(queue).wait();
  if (number == 2) return finish_with(new sycl::queue);                        // @queue_beside
  finish_with(sycl::malloc_device(number == 3 ? 256 : kLarge, queue), queue);  // @beside
}

// Each step is a test of a suite that shares one queue.
void steps(const sycl::property_list& properties) {
  const auto step = [](auto body) {
    const zeleak_mark_t mark = zeleak_mark();
    body();
    std::printf("%zu %zu\n", zeleak_live_since(mark), zeleak_report_since(mark));
  };
  step([] {
    sycl::queue first;
    launch<0>(first).wait();
  });
  sycl::queue queue(properties);
  step([&] { launch<1>(queue).wait(); });
  step([&] { busy_work(queue); });
  step([&] {
    // The runtime puts off the release of a buffer that is still in use.
    std::promise<void> dropped;
    {
      sycl::buffer<int> numbers(10);
      use(queue, numbers);
      queue.submit([&](sycl::handler& handler) {
        const sycl::accessor data(numbers, handler, sycl::write_only_host_task);
        handler.host_task([data, gate = dropped.get_future().share()] {
          gate.wait();
          data[0] = 2;
        });
      });
    }
    dropped.set_value();
    queue.wait();
  });
  step([&] { finish_with(sycl::malloc_device(256, queue), queue); });
  step([&] { finish_with(new sycl::queue); });
  step([&] { finish_with(new sycl::context(sycl::device())); });
}

void until_input_ends() {
  sycl::queue queue;
  std::vector<void*> blocks;
  for (int letter = '\n'; letter != EOF; letter = std::getchar()) {
    blocks.push_back(sycl::malloc_device(256, queue));  // @served
    std::puts("ok");
    std::fflush(stdout);
  }
  for (void* block : blocks) sycl::free(block, queue);
}

void growing_events() {
  sycl::queue queue;
  std::vector<sycl::event> all;
  for (int i = 0; i < 600; ++i) {
    if (!forgets) all.clear();
    all.push_back(launch<0>(queue));
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
}

// Makes, uses and drops objects at random, and prints how many of each kind it forgets. It forgets none that another
// forgotten one may keep, which no trace can tell: a buffer's queue, a queue's event, or the event before an event.
void random_program() {
  std::mt19937 random(number);
  const auto one_in = [&](unsigned n) { return random() % n == 0; };
  std::map<std::string, int> forgotten;
  const auto forget = [&](const char* kind) { return forgets && one_in(5) && ++forgotten[kind] != 0; };
  const sycl::device device;
  const sycl::context own(device);
  for (int round = 0; round < 12; ++round) {
    const sycl::property_list properties = one_in(2) ? sycl::property_list(kInOrder) : sycl::property_list();
    auto queue =
        one_in(3) ? std::make_unique<sycl::queue>(own, device, properties) : std::make_unique<sycl::queue>(properties);
    const bool forgets_queue = forget("sycl_queue");
    for (int step = 0; step < 10; ++step) {
      const auto kind = static_cast<sycl::usm::alloc>(random() % 3);
      void* memory = sycl::malloc(std::size_t{1} << (random() % 24), *queue, kind);
      auto event = std::make_unique<sycl::event>(one_in(2) ? launch<2>(*queue) : queue->memset(memory, 0, 1));
      queue->wait();
      if (!forget("sycl_usm")) sycl::free(memory, *queue);
      if (!forgets_queue && step % 2 == 0 && forget("sycl_event")) (void)event.release();
      if (!one_in(4)) continue;
      auto numbers = std::make_unique<sycl::buffer<int>>(1 + random() % 5000);
      sycl::queue other(queue->get_context(), device);
      use(other, *numbers);
      if (forget("sycl_buffer")) (void)numbers.release();
    }
    if (forgets_queue) (void)queue.release();
  }
  for (const auto& [kind, count] : forgotten) std::printf("%s %d\n", kind.c_str(), count);
}

void runs_short() {
  sycl::queue queue;
  void* small = sycl::malloc_device(256, queue);
  void* first = sycl::malloc_device(kLarge, queue);
  void* second = sycl::malloc_device(kLarge, queue);  // @sycl_runs_short
  for (void* memory : {small, first, second}) sycl::free(memory, queue);
}

}  // namespace

int main(int count, char** words) try {
  const std::string name = words[1];
  forgets = std::string(words[2]) == "forget";
  number = count > 3 ? static_cast<unsigned>(std::stoul(words[3])) : 0;
  const sycl::property_list order = number == 1 ? sycl::property_list(kInOrder) : sycl::property_list();
  if (name == "small") allocations(256, 1);
  if (name == "many") allocations(std::size_t{4} << 20, 1000);
  if (name == "large") allocations(kLarge, 1);
  if (name == "events") events(order);
  if (name == "second_queue") second_queue();
  if (name == "buffer") buffer();
  if (name == "context") context();
  if (name == "bundle") bundle();
  if (name == "busy_queue") busy_queue(order);
  if (name == "kept" || name == "ignored") beside_kept_queue(name == "ignored");
  if (name == "steps") steps(order);
  if (name == "server") until_input_ends();
  if (name == "shortage") runs_short();
  if (name == "growth") growing_events();
  if (name == "random") random_program();
} catch (const std::exception& error) {
  std::puts(error.what());
  return 1;
}
