// An ordinary SYCL program. The report passes over the runtime's frames, and names the line that allocated.
#include <sycl/sycl.hpp>

void load_weights(sycl::queue& queue) {
  auto* weights = sycl::malloc_device<float>(16 << 20, queue);
  queue.memset(weights, 0, 1024).wait();
}

int main() {
  sycl::queue queue;
  load_weights(queue);
}
