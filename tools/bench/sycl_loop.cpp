// 100,000 submits of a kernel; with any argument, every second one is a copy. Prints the nanoseconds for one.
#include <chrono>
#include <cstdio>
#include <sycl/sycl.hpp>

int main(int count, char** /*words*/) try {
  constexpr int kSubmits = 100'000;
  constexpr int kBatch = 100;
  sycl::queue queue;
  int* data = sycl::malloc_device<int>(2, queue);
  const auto submit = [&] { queue.single_task([=] { ++*data; }); };
  submit();  // builds the kernel
  queue.wait();

  const auto start = std::chrono::steady_clock::now();
  for (int i = 1; i <= kSubmits; ++i) {
    count > 1 && i % 2 == 0 ? void(queue.memcpy(data + 1, data, sizeof *data)) : submit();
    if (i % kBatch == 0) queue.wait();
  }
  const std::chrono::duration<double, std::nano> elapsed = std::chrono::steady_clock::now() - start;
  std::printf("%f\n", elapsed.count() / kSubmits);
  sycl::free(data, queue);
} catch (const std::exception& error) {
  std::puts(error.what());
  return 1;
}
