// A correct program for Intel's device AddressSanitizer. With an argument it forgets its memory.
#include <cstdio>
#include <sycl/sycl.hpp>

int main(int count, char** /*words*/) try {
  sycl::queue queue;
  for (int round = 0; round < 3; ++round) {
    int* numbers = sycl::malloc_shared<int>(64, queue);
    queue.parallel_for(64, [=](sycl::id<1> i) { numbers[i] = round; }).wait();
    std::printf("%d", numbers[63]);
    if (count == 1) sycl::free(numbers, queue);
  }
} catch (const std::exception& error) {
  std::puts(error.what());
  return 1;
}
