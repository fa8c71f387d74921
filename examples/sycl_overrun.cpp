// The size of a copy is in bytes, and so is that of an untyped allocation.
#include <sycl/sycl.hpp>

int main() {
  sycl::queue queue;
  const std::vector<float> weights(1024);
  void* on_device = sycl::malloc_device(weights.size(), queue);
  queue.memcpy(on_device, weights.data(), weights.size() * sizeof(float)).wait();
  sycl::free(on_device, queue);
}
