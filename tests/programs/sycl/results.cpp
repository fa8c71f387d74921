// A SYCL test suite that checks its results. `results [NAME...]` runs those cases, or all; the name "leak" adds a leak.
#include <algorithm>
#include <cmath>
#include <future>
#include <numeric>
#include <string_view>
#include <sycl/sycl.hpp>
#include <vector>

SYCL_EXTERNAL int triple(int value);

namespace experimental = sycl::ext::oneapi::experimental;

inline constexpr sycl::specialization_id<int> kFactor(1);
struct Line {
  float slope;
  std::int64_t offset;
};
inline constexpr sycl::specialization_id<Line> kLine(Line{1, 0});

namespace {

experimental::device_global<int[4], decltype(experimental::properties(experimental::device_image_scope))> scoped;
experimental::device_global<int> unscoped;

constexpr std::size_t kCount = 256;
constexpr std::size_t kGroup = 32;
const sycl::range<1> kAll(kCount);
const sycl::nd_range<1> kInGroups(kCount, kGroup);

template <class T = int>
struct Usm {
  explicit Usm(sycl::queue& owner, std::size_t size = kCount, sycl::usm::alloc kind = sycl::usm::alloc::shared)
      : queue(owner), count(size), data(sycl::malloc<T>(size, owner, kind)) {
    queue.memset(data, 0, count * sizeof(T)).wait();
  }
  Usm(const Usm&) = delete;
  Usm& operator=(const Usm&) = delete;
  ~Usm() { sycl::free(data, queue); }

  template <class Expected>
  bool is(Expected expected) const {
    std::vector<T> copy(count);
    queue.wait_and_throw();
    queue.copy(data, copy.data(), count).wait();
    for (std::size_t i = 0; i < count; ++i) {
      if (copy[i] != static_cast<T>(expected(i))) return false;
    }
    return true;
  }

  sycl::queue& queue;
  std::size_t count;
  T* data;
};

bool usm(sycl::queue& queue) {
  return std::ranges::all_of(std::array{sycl::usm::alloc::device, sycl::usm::alloc::host, sycl::usm::alloc::shared},
                             [&](auto kind) {
                               const Usm<std::size_t> out(queue, kCount, kind);
                               queue.parallel_for(kAll, [data = out.data](sycl::id<1> i) { data[i] = i * i; });
                               return out.is([](std::size_t i) { return i * i; });
                             });
}

bool buffers(sycl::queue& queue) {
  std::vector<int> numbers(kCount);
  std::iota(numbers.begin(), numbers.end(), 0);
  {
    sycl::buffer buffer(numbers.data(), sycl::range<2>(16, 16));
    queue.submit([&](sycl::handler& handler) {
      const sycl::accessor part(buffer, handler, sycl::range<2>(2, 3), sycl::id<2>(4, 5));
      handler.parallel_for(sycl::range<2>(2, 3), [=](sycl::id<2> i) { part[i] = -part[i]; });
    });
  }
  return std::ranges::count_if(numbers, [](int n) { return n < 0; }) == 6 && numbers[69] == -69 && numbers[87] == -87;
}

bool structs(sycl::queue& queue) {
  const Usm<double> out(queue);
  const struct {
    char small;
    double large;
    std::array<short, 3> some;
    sycl::float4 vector;
    double* to;
  } given{1, 20, {0, 0, 300}, {0, 0, 0, 4000}, out.data};
  queue.parallel_for(kAll,
                     [=](sycl::id<1> i) { given.to[i] = given.small + given.large + given.some[2] + given.vector[3]; });
  return out.is([](auto) { return 4321; });
}

bool local_memory(sycl::queue& queue) {
  const Usm<std::size_t> out(queue);
  queue.submit([&](sycl::handler& handler) {
    const sycl::local_accessor<std::size_t> shared(kGroup, handler);
    handler.parallel_for(kInGroups, [=, data = out.data](sycl::nd_item<1> item) {
      shared[item.get_local_id(0)] = item.get_global_id(0);
      sycl::group_barrier(item.get_group());
      data[item.get_global_id(0)] = shared[kGroup - 1 - item.get_local_id(0)];
    });
  });
  return out.is([](std::size_t i) { return i ^ (kGroup - 1); });
}

bool nd_range(sycl::queue& queue) {
  const Usm<std::size_t> out(queue);
  queue.parallel_for(sycl::nd_range<3>({4, 8, 8}, {2, 1, 4}), [data = out.data](sycl::nd_item<3> item) {
    data[item.get_global_linear_id()] = 100 * item.get_group(0) + 10 * item.get_group(1) + item.get_local_id(2);
  });
  return out.is([](std::size_t i) { return 100 * (i / 128) + 10 * (i / 8 % 8) + i % 4; });
}

bool sub_groups(sycl::queue& queue) {
  const Usm<std::size_t> out(queue);
  queue.parallel_for(kInGroups, [data = out.data](sycl::nd_item<1> item) [[sycl::reqd_sub_group_size(16)]] {
    const std::size_t i = item.get_global_id(0);
    data[i] = sycl::reduce_over_group(item.get_sub_group(), i, sycl::plus<>());
  });
  return out.is([](std::size_t i) { return i / 16 * 256 + 120; });
}

bool reductions(sycl::queue& queue) {
  const Usm<std::size_t> sum(queue, 1);
  queue.parallel_for(sycl::range<1>(10'000), sycl::reduction(sum.data, sycl::plus<>()),
                     [](sycl::id<1> i, auto& total) { total += i[0]; });
  return sum.is([](auto) { return 49'995'000; });
}

bool atomics(sycl::queue& queue) {
  const Usm<std::int64_t> bins(queue, 4);
  queue.parallel_for(sycl::range<1>(40'000), [data = bins.data](sycl::id<1> i) {
    sycl::atomic_ref<std::int64_t, sycl::memory_order::relaxed, sycl::memory_scope::device>(data[i % 4])++;
  });
  return bins.is([](auto) { return 10'000; });
}

bool fp64(sycl::queue& queue) {
  const Usm<double> out(queue);
  queue.parallel_for(kAll, [data = out.data](sycl::id<1> i) { data[i] = sycl::sqrt(static_cast<double>(i[0])); });
  return out.is([](std::size_t i) { return std::sqrt(static_cast<double>(i)); });
}

bool constants(sycl::queue& queue) {
  return std::ranges::all_of(std::array{7, 9}, [&](int factor) {
    const Usm<std::int64_t> out(queue, 1);
    queue.submit([&](sycl::handler& handler) {
      handler.set_specialization_constant<kFactor>(factor);
      handler.set_specialization_constant<kLine>({10, std::int64_t{1} << 40});
      handler.single_task([data = out.data](sycl::kernel_handler given) {
        const Line line = given.get_specialization_constant<kLine>();
        *data = static_cast<int>(line.slope) * given.get_specialization_constant<kFactor>() + line.offset;
      });
    });
    return out.is([&](auto) { return 10 * factor + (std::int64_t{1} << 40); });
  });
}

bool offsets(sycl::queue& queue) {
  const Usm<int> out(queue);
  queue.parallel_for(sycl::nd_range<1>(64, kGroup, 100),  // NOLINT(clang-diagnostic-deprecated-declarations)
                     [data = out.data](sycl::nd_item<1> item) { data[item.get_global_id(0)] = 1; });
  return out.is([](std::size_t i) { return i >= 100 && i < 164; });
}

bool globals(sycl::queue& queue) {
  std::array numbers{1, 2, 3, 4};
  int one = 50;
  queue.copy(numbers.data(), scoped).wait();
  queue.copy(&one, unscoped).wait();
  queue.single_task([] { unscoped = scoped[3] += unscoped; }).wait();
  queue.copy(scoped, numbers.data()).wait();
  queue.copy(unscoped, &one).wait();
  return numbers == std::array{1, 2, 3, 54} && one == 54;
}

bool global_copies(sycl::queue& queue) {
  const std::array numbers{5, 6, 7, 8};
  std::array<int, 4> back{};
  queue.copy(numbers.data(), scoped).wait();
  queue.copy(scoped, back.data()).wait();
  return back == numbers;
}

bool linked(sycl::queue& queue) {
  const Usm<int> out(queue);
  queue.parallel_for(kAll, [data = out.data](sycl::id<1> i) { data[i] = triple(static_cast<int>(i[0])); });
  return out.is([](std::size_t i) { return 3 * i; });
}

// The second kernel is submitted before the first may run.
bool waits(sycl::queue& queue) {
  sycl::queue other(queue.get_context(), queue.get_device());
  const Usm<int> out(queue);
  std::promise<void> submitted;
  const auto gate =
      queue.submit([&](sycl::handler& handler) { handler.host_task([&] { submitted.get_future().wait(); }); });
  const auto first = queue.parallel_for(kAll, gate, [data = out.data](sycl::id<1> i) { data[i] = 5; });
  auto second = other.parallel_for(kAll, first, [data = out.data](sycl::id<1> i) { data[i] *= 7; });
  submitted.set_value();
  second.wait();
  return out.is([](auto) { return 35; });
}

template <class Submission>
bool in_order(sycl::queue& queue) {
  sycl::queue ordered(queue.get_context(), queue.get_device(), {sycl::property::queue::in_order(), Submission()});
  const Usm<int> out(ordered);
  for (int digit = 1; digit <= 5; ++digit) {
    ordered.parallel_for(kAll, [=, data = out.data](sycl::id<1> i) { data[i] = 10 * data[i] + digit; });
  }
  return out.is([](auto) { return 12345; });
}

bool graph_twice(sycl::queue& queue) {
  const Usm<int> out(queue);
  experimental::command_graph graph(queue.get_context(), queue.get_device());
  graph.begin_recording(queue);
  const auto first = queue.parallel_for(kAll, [data = out.data](sycl::id<1> i) { data[i] += 1; });
  queue.parallel_for(kAll, first, [data = out.data](sycl::id<1> i) { data[i] *= 10; });
  graph.end_recording();
  auto executable = graph.finalize();
  queue.ext_oneapi_graph(executable).wait();
  queue.ext_oneapi_graph(executable).wait();
  return out.is([](auto) { return 110; });
}

// The runtime rounds the larger range up.
bool fill(sycl::queue& queue) {
  return std::ranges::all_of(std::array<std::size_t, 2>{10, 100'003}, [&](std::size_t count) {
    const Usm<short> small(queue, count + 1);
    const Usm<double> large(queue, count + 1);
    queue.fill(small.data, short{0x1234}, count);
    queue.fill(large.data, 0.1, count);
    return small.is([&](std::size_t i) { return i < count ? 0x1234 : 0; }) &&
           large.is([&](std::size_t i) { return i < count ? 0.1 : 0; });
  });
}

bool free_memory(sycl::queue& queue) {
  constexpr std::size_t kBytes = std::size_t{64} << 20;
  const auto free = [&] { return queue.get_device().get_info<sycl::ext::intel::info::device::free_memory>(); };
  const std::uint64_t before = free();
  void* block = sycl::malloc_device(kBytes, queue);
  const std::uint64_t after = free();
  sycl::free(block, queue);
  return before - after == kBytes;
}

bool images(sycl::queue& queue) {
  std::array<sycl::float4, 12> pixels{};
  pixels.back() = {1, 2, 3, 4};
  std::array<sycl::float4, 12> back{};
  const experimental::image_descriptor shape({4, 3}, 4, sycl::image_channel_type::fp32);
  {
    const experimental::image_mem image(shape, queue);
    queue.ext_oneapi_copy(pixels.data(), image.get_handle(), shape).wait();
    queue.ext_oneapi_copy(image.get_handle(), back.data(), shape).wait();
  }
  return back.back()[3] == 4 && queue.get_device().get_info<sycl::info::device::image2d_max_width>() >= 8192 &&
         queue.get_device().get_info<sycl::info::device::max_samplers>() >= 16;
}

constexpr std::pair<std::string_view, bool (*)(sycl::queue&)> kCases[] = {
    {"usm", usm},
    {"buffers", buffers},
    {"structs", structs},
    {"local_memory", local_memory},
    {"nd_range", nd_range},
    {"sub_groups", sub_groups},
    {"reductions", reductions},
    {"atomics", atomics},
    {"fp64", fp64},
    {"constants", constants},
    {"offsets", offsets},
    {"globals", globals},
    {"global_copies", global_copies},
    {"linked", linked},
    {"waits", waits},
    {"immediate_lists", in_order<sycl::ext::intel::property::queue::immediate_command_list>},
    {"regular_lists", in_order<sycl::ext::intel::property::queue::no_immediate_command_list>},
    {"graph_twice", graph_twice},
    {"fill", fill},
    {"free_memory", free_memory},
    {"images", images},
};

}  // namespace

int main(int count, char** words) try {
  std::vector<std::string_view> wanted(words + 1, words + count);
  sycl::queue queue;
  if (std::erase(wanted, "leak") != 0) static_cast<void>(sycl::malloc_device(64 << 20, queue));  // @leak_in_suite
  int failures = 0;
  for (const auto& [name, passes] : kCases) {
    if (!wanted.empty() && std::ranges::count(wanted, name) == 0) continue;
    const bool passed = passes(queue);
    std::printf("%s %s\n", passed ? "passed" : "FAILED", name.data());
    std::fflush(stdout);
    failures += passed ? 0 : 1;
  }
  return failures == 0 ? 0 : 1;
} catch (const std::exception& error) {
  std::puts(error.what());
  return 2;
}
