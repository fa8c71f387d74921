// sycl_kernels triad|stencil|matrix|reduction SCALE. Prints the milliseconds of the quickest launch, after the one
// that compiles the kernel, and the peak resident MiB.
#include <sys/resource.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <sycl/sycl.hpp>

namespace {

constexpr std::size_t kGroup = 256;

struct Arrays {
  float* a;
  float* b;
  float* c;
};

sycl::event triad(sycl::queue& queue, Arrays x, std::size_t count) {
  return queue.parallel_for(sycl::nd_range<1>(count, kGroup), [=, a = x.a, b = x.b, c = x.c](sycl::nd_item<1> item) {
    const std::size_t i = item.get_global_id(0);
    c[i] = a[i] + 3 * b[i];
  });
}

sycl::event stencil(sycl::queue& queue, Arrays x, std::size_t side) {
  return queue.parallel_for(sycl::nd_range<2>({side, side}, {1, 64}), [=, a = x.a, c = x.c](sycl::nd_item<2> item) {
    const std::size_t row = item.get_global_id(0);
    const std::size_t column = item.get_global_id(1);
    if (row == 0 || column == 0 || row == side - 1 || column == side - 1) return;
    const std::size_t i = row * side + column;
    c[i] = a[i - side] + a[i - 1] + a[i + 1] + a[i + side] - 4 * a[i];
  });
}

sycl::event matrix(sycl::queue& queue, Arrays x, std::size_t side) {
  return queue.parallel_for(sycl::nd_range<2>({side, side}, {1, 64}),
                            [=, a = x.a, b = x.b, c = x.c](sycl::nd_item<2> item) {
                              const std::size_t row = item.get_global_id(0);
                              const std::size_t column = item.get_global_id(1);
                              float sum = 0;
                              for (std::size_t k = 0; k < side; ++k) sum += a[row * side + k] * b[k * side + column];
                              c[row * side + column] = sum;
                            });
}

sycl::event reduction(sycl::queue& queue, Arrays x, std::size_t count) {
  return queue.submit([&](sycl::handler& handler) {
    const sycl::local_accessor<float> sums(kGroup, handler);
    handler.parallel_for(sycl::nd_range<1>(count, kGroup), [=, a = x.a, c = x.c](sycl::nd_item<1> item) {
      const std::size_t i = item.get_local_id(0);
      sums[i] = a[item.get_global_id(0)];
      for (std::size_t half = kGroup / 2; half != 0; half /= 2) {
        sycl::group_barrier(item.get_group());
        if (i < half) sums[i] += sums[i + half];
      }
      if (i == 0) c[item.get_group(0)] = sums[0];
    });
  });
}

}  // namespace

int main(int count, char** words) {
  if (count != 3) return 2;
  const std::string name = words[1];
  const auto scaled = [scale = std::strtod(words[2], nullptr)](double side) {
    return 64 * std::max<std::size_t>(static_cast<std::size_t>(side * std::sqrt(scale) / 64), 1);
  };
  const std::size_t side = scaled(name == "matrix" ? 448 : 2048);
  const std::size_t size = side * side;
  sycl::queue queue{sycl::property::queue::in_order()};
  const auto ones = [&] {
    float* array = sycl::malloc_device<float>(size, queue);
    queue.fill(array, 1.0F, size).wait();
    return array;
  };
  const Arrays arrays{ones(), ones(), ones()};
  std::chrono::duration<double> best = std::chrono::hours(1);
  for (int round = 0; round < 4; ++round) {
    const auto start = std::chrono::steady_clock::now();
    if (name == "triad") triad(queue, arrays, size).wait();
    if (name == "stencil") stencil(queue, arrays, side).wait();
    if (name == "matrix") matrix(queue, arrays, side).wait();
    if (name == "reduction") reduction(queue, arrays, size).wait();
    if (round != 0) best = std::min<decltype(best)>(best, std::chrono::steady_clock::now() - start);
  }
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  std::printf("%.6f %ld\n", 1000 * best.count(), usage.ru_maxrss / 1024);
  for (float* array : {arrays.a, arrays.b, arrays.c}) sycl::free(array, queue);
}
