#include <cstdio>
#include <sycl/sycl.hpp>

int main() {
  constexpr std::size_t kBins = 16;
  sycl::queue queue;
  int* bins = sycl::malloc_shared<int>(kBins, queue);
  queue.parallel_for<class Count>(kBins, [=](sycl::id<1> i) { bins[i] = static_cast<int>(i * i); });
  std::printf("%d\n", bins[3]);
  queue.wait();
  sycl::free(bins, queue);
}
