// The events are the leak. The context and all its caches are live only because of them.
#include <sycl/sycl.hpp>

int main() {
  sycl::queue queue;
  for (int i = 0; i < 100; ++i) {
    new sycl::event(queue.single_task<class Step>([] {}));
  }
  queue.wait();
}
