// Correct on every path, so whatever `zeleak sweep` finds here was dropped by the SYCL runtime.
#include <cstdio>
#include <memory>
#include <sycl/sycl.hpp>

int main() try {
  sycl::queue queue;
  const auto release = [&](int* data) { sycl::free(data, queue); };
  const std::unique_ptr<int, decltype(release)> owner(sycl::malloc_device<int>(16 << 20, queue), release);
  int* data = owner.get();
  if (data == nullptr) return 1;
  queue.memset(data, 0, 1024).wait();
  queue.parallel_for(sycl::range<1>(16), [=](sycl::id<1> i) { data[i] *= 2; }).wait();
} catch (const std::exception& error) {
  std::puts(error.what());
  return 1;
}
