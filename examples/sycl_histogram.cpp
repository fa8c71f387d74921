#include <cstdio>
#include <sycl/sycl.hpp>

using Counter = sycl::atomic_ref<int, sycl::memory_order::relaxed, sycl::memory_scope::device>;

int main() {
  constexpr std::size_t kBins = 16;
  sycl::queue queue;
  int* bins = sycl::malloc_shared<int>(kBins, queue);
  queue.fill(bins, 0, kBins).wait();
  queue.parallel_for<class Count>(144, [=](sycl::id<1> i) { Counter(bins[i % kBins]) += 1; });
  std::printf("%d\n", bins[3]);
  queue.wait();
  sycl::free(bins, queue);
}
