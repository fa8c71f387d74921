// misuse NAME wrong|right [NUMBER]: SYCL programs that misuse memory, each with a correct twin.
#include <random>
#include <string>
#include <sycl/sycl.hpp>

namespace {

bool is_wrong = false;
unsigned number = 0;

[[gnu::noinline]] sycl::event launch(sycl::queue& queue, char* first, char* end = nullptr,
                                     const std::vector<sycl::event>& after = {}) {
  return queue.single_task(after, [=] {  // @launched
    if (first != end) *first = 1;
  });
}

// Several queues, chains of events, host tasks and addresses that are used again. Each allocation has one kernel, which
// is all that its free waits for. The wrong program takes one wait out where nothing else has stood in for it.
void random_program() {
  std::mt19937 random(number);
  std::vector<sycl::queue> queues{sycl::queue(), sycl::queue(sycl::property::queue::in_order()), sycl::queue()};
  const auto mistake = is_wrong ? random() % 60 : 60;
  std::vector<sycl::event> earlier;
  for (unsigned step = 0; step < 60; ++step) {
    sycl::queue& queue = queues[random() % queues.size()];
    sycl::queue& other = queues[random() % queues.size()];
    if (step == mistake) std::ranges::for_each(queues, [](sycl::queue& each) { each.wait(); });
    char* memory = sycl::malloc_device<char>(100, queue);
    sycl::event last = launch(queue, memory, nullptr, earlier);
    if (random() % 2 == 0) last = other.memset(memory, 0, 100, last);
    earlier = {last};
    const auto how = random() % 4;
    if (step != mistake && how == 0) {
      other
          .submit([&](sycl::handler& handler) {
            handler.depends_on(last);
            handler.host_task([memory, context = queue.get_context()] { sycl::free(memory, context); });
          })
          .wait();
      continue;
    }
    // SYCL 2025.3 drops a barrier that waits only for a kernel of its own in-order queue, and then waits for nothing.
    if (step != mistake && (how == 1 || (how == 2 && other == queue && queue.is_in_order()))) last.wait();
    if (step != mistake && how == 2) other.ext_oneapi_submit_barrier(earlier).wait();
    if (step != mistake && how == 3) std::ranges::for_each(queues, [](sycl::queue& each) { each.wait(); });
    sycl::free(memory, queue);
  }
  std::ranges::for_each(queues, [](sycl::queue& each) { each.wait(); });
}

void misuse(const std::string& name) {
  sycl::queue queue;
  std::vector<char> host(4096);
  char* memory = sycl::malloc_device<char>(number != 0 ? number : 1024, queue);  // @misused
  const auto free_if_wrong = [&] {
    if (is_wrong) sycl::free(memory, queue);  // @sycl_freed
  };
  if (name == "overrun") queue.memcpy(memory, host.data(), is_wrong ? 4096 : 1024).wait();  // @sycl_overrun
  if (name == "freed" || name == "dangling" || name == "twice") free_if_wrong();
  if (name == "freed") queue.memcpy(host.data(), memory + 8, 16).wait();  // @sycl_used
  if (name == "dangling") launch(queue, memory).wait();
  if (name == "freed" || name == "dangling") return is_wrong ? void() : sycl::free(memory, queue);
  if (name == "ends") {
    // The end of the first is the start of the second, in SYCL's pool.
    char* next = sycl::malloc_device<char>(1024, queue);
    sycl::free(std::max(memory, next), queue);
    memory = std::min(memory, next);
    launch(queue, memory, memory + 1024).wait();
  }
  if (name == "context") {
    sycl::queue other(is_wrong ? sycl::context(queue.get_device()) : queue.get_context(), queue.get_device());
    other.memset(memory, 0, 8).wait();
  }
  if (name == "in_flight" || name == "polled") {
    const sycl::event event = launch(queue, memory);
    if (!is_wrong && name == "in_flight") queue.wait();
    while (!is_wrong && event.get_info<sycl::info::event::command_execution_status>() !=
                            sycl::info::event_command_status::complete) {
    }
  }
  sycl::free(memory + (name == "interior" && is_wrong ? 8 : 0), queue);  // @sycl_freed_last
}

}  // namespace

int main(int count, char** words) try {
  is_wrong = std::string(words[2]) == "wrong";
  number = count > 3 ? static_cast<unsigned>(std::stoul(words[3])) : 0;
  std::string(words[1]) == "random" ? random_program() : misuse(words[1]);
} catch (const std::exception& error) {
  std::puts(error.what());  // the runtime may refuse what is wrong
}
