// sycl_queues one|shared|two LAUNCHES ITEMS. Launches a triad again and again with no wait between: on one in-order
// queue with device or shared memory, or on two in turn with arrays of their own. Prints the milliseconds after the
// launch that compiles it, and the peak resident KiB.
#include <sys/resource.h>

#include <array>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <sycl/sycl.hpp>

int main(int count, char** words) {
  if (count != 4) return 2;
  const std::string mode = words[1];
  const std::size_t launches = std::strtoul(words[2], nullptr, 10);
  const std::size_t items = std::strtoul(words[3], nullptr, 10);
  std::array queues{sycl::queue(sycl::property::queue::in_order()), sycl::queue(sycl::property::queue::in_order())};
  std::array<float*, 2> arrays{};
  for (float*& array : arrays) {
    array = sycl::malloc<float>(3 * items, queues[0],
                                mode == "shared" ? sycl::usm::alloc::shared : sycl::usm::alloc::device);
    queues[0].memset(array, 0, 3 * items * sizeof(float)).wait();
  }
  const auto launch = [&](std::size_t which, std::size_t range) {
    queues.at(which).parallel_for(sycl::nd_range<1>(range, 64), [items, x = arrays.at(which)](sycl::nd_item<1> item) {
      const std::size_t i = item.get_global_id(0);
      x[i] = x[items + i] + 3 * x[2 * items + i];
    });
  };
  launch(0, 64);
  queues[0].wait();
  const auto start = std::chrono::steady_clock::now();
  for (std::size_t i = 0; i < launches; ++i) launch(mode == "two" ? i % 2 : 0, items);
  for (sycl::queue& queue : queues) queue.wait();
  const std::chrono::duration<double, std::milli> time = std::chrono::steady_clock::now() - start;
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  std::printf("%.3f %ld\n", time.count(), usage.ru_maxrss);
  for (float* array : arrays) sycl::free(array, queues[0]);
}
