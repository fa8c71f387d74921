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

// Each wrong command reaches a little past the 1,024 bytes of `memory`, or has a count in bytes.
void use_in_bulk(const std::string& name, sycl::queue& queue, char* memory) {
  constexpr std::size_t kRounded = 100'003;  // SYCL rounds such a range up, and launches another kernel
  const std::size_t more = is_wrong ? 1 : 0;
  char* large = sycl::malloc_device<char>(1 << 20, queue);
  auto* numbers = reinterpret_cast<int*>(memory);
  if (name == "fill") queue.fill(numbers, 7, is_wrong ? 1024 : 256);  // @sycl_filled
  if (name == "fill_rounded") queue.fill(numbers, 7, kRounded + more);
  if (name == "fill_structures") {
    queue.fill(reinterpret_cast<std::array<char, 3>*>(memory), std::array<char, 3>{}, 341 + more);
  }
  if (name == "memset") queue.memset(memory, 0, 1024 + more);
  if (name == "copy") queue.copy(numbers, reinterpret_cast<int*>(large), 256 + more);
  if (name == "rows_to") queue.ext_oneapi_memcpy2d(memory, 100, large, 24, 24, 11 + more);
  if (name == "rows_from") queue.ext_oneapi_memcpy2d(large, 24, memory, 100, 24, 11 + more);
  if (name == "fill_rows") queue.ext_oneapi_fill2d(numbers, 25, 7, 6, 11 + more);
  queue.wait();
  sycl::free(large, queue);
}

void replay_graph(const std::string& name, sycl::queue& queue, char* memory) {
  char* target = sycl::malloc_device<char>(64, queue);
  sycl::ext::oneapi::experimental::command_graph graph(queue.get_context(), queue.get_device());
  graph.add([&](sycl::handler& handler) {
    name == "graph_copy" ? handler.memcpy(target, memory, 64) : handler.single_task([=] { *target = *memory; });
  });
  auto executable = graph.finalize();
  queue.ext_oneapi_graph(executable).wait();
  if (is_wrong) sycl::free(memory, queue);    // @freed_under_graph
  queue.ext_oneapi_graph(executable).wait();  // @replayed
  if (!is_wrong) sycl::free(memory, queue);
  sycl::free(target, queue);
}

// The right program keeps only the latest few.
void pile_up_events() {
  sycl::queue queue;
  std::vector<sycl::event> events;
  for (int i = 0; i < 600; ++i) {
    if (!is_wrong && events.size() == 50) events.clear();
    events.push_back(launch(queue, nullptr));
    if (number != 0) queue.wait();
  }
  queue.wait();
}

void misuse(const std::string& name) {
  if (name == "events") return pile_up_events();
  sycl::queue queue;
  std::vector<char> host(4096);
  char* memory = sycl::malloc_device<char>(number != 0 ? number : 1024, queue);  // @misused
  const auto free_if_wrong = [&] {
    if (is_wrong) sycl::free(memory, queue);  // @sycl_freed
  };
  if (name.starts_with("graph")) return replay_graph(name, queue, memory);
  if (name == "foreign" && is_wrong) {
    sycl::free(memory, queue);
    return sycl::free(host.data(), queue);
  }
  if (name == "pinned") {
    const sycl::context context = is_wrong ? sycl::context(queue.get_device()) : queue.get_context();
    char* pinned = sycl::malloc_host<char>(64, context);
    queue.memcpy(memory, pinned, 64).wait();
    sycl::free(pinned, context);
  }
  if (name.starts_with("bulk_")) use_in_bulk(name.substr(5), queue, memory);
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
