// The SYCL part of suite.cpp, which the system's compiler builds, since it has GoogleTest.
#include <sycl/sycl.hpp>

namespace {

sycl::queue& shared_queue() {
  static sycl::queue queue(sycl::property::queue::in_order{});
  return queue;
}

template <int kNumber>
void launch() {
  int* data = sycl::malloc_device<int>(1, shared_queue());
  shared_queue().single_task([=] { *data = kNumber; }).wait();
  sycl::free(data, shared_queue());
}

}  // namespace

void make_queue() { shared_queue(); }
void launch_kernel(int number) { std::array{launch<0>, launch<1>, launch<2>, launch<3>, launch<4>}.at(number)(); }
void write_at(int index) {
  int* data = sycl::malloc_device<int>(1, shared_queue());
  shared_queue().single_task([=] { data[index] = 1; }).wait();
  sycl::free(data, shared_queue());
}
int read_early() {
  int* data = sycl::malloc_shared<int>(1, shared_queue());
  shared_queue().single_task([=] { *data = 1; });
  const int value = *data;
  shared_queue().wait();
  sycl::free(data, shared_queue());
  return value;
}
void* allocate(std::size_t bytes) { return sycl::malloc_device(bytes, shared_queue()); }
