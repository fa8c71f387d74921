#include <cstdio>
#include <sycl/sycl.hpp>

void scale(float* data, std::size_t i) { data[i] *= 2; }

int main() {
  constexpr std::size_t kCount = 1000;
  sycl::queue queue;
  float* data = sycl::malloc_shared<float>(kCount, queue);
  queue.fill(data, 1.0F, kCount).wait();
  const sycl::nd_range<1> rounded_up(1024, 64);
  queue.parallel_for<class Scale>(rounded_up, [=](sycl::nd_item<1> item) { scale(data, item.get_global_id(0)); });
  queue.wait();
  std::printf("%g\n", data[kCount - 1]);
  sycl::free(data, queue);
}
