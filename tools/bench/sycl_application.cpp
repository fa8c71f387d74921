// sycl_application STEPS. Solves the heat equation on a grid of 256 by 256, as an application would. Each step
// allocates its result, runs a stencil, and frees its input; every tenth also sums the grid and reads that on the host.
// Prints the microseconds for one step, after the steps that compile.
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <sycl/sycl.hpp>
#include <utility>

int main(int count, char** words) try {
  if (count != 2) return 2;
  constexpr std::size_t kSide = 256;
  constexpr std::size_t kCells = kSide * kSide;
  const std::size_t steps = std::strtoul(words[1], nullptr, 10);
  sycl::queue queue(sycl::property::queue::in_order{});
  auto* grid = sycl::malloc_device<float>(kCells, queue);
  auto* total = sycl::malloc_shared<float>(1, queue);
  queue.fill(grid, 1.0F, kCells);
  float heat = 0;
  const auto step = [&](bool sums) {
    auto* next = sycl::malloc_device<float>(kCells, queue);
    queue.parallel_for(kCells, [next, old = grid](std::size_t i) {
      const auto at = [&](std::size_t distance) { return old[(i + distance) % kCells]; };
      next[i] = (at(1) + at(kCells - 1) + at(kSide) + at(kCells - kSide)) / 4;
    });
    if (sums) {
      queue.parallel_for(sycl::range(kCells),
                         sycl::reduction(total, sycl::plus<>(), sycl::property::reduction::initialize_to_identity{}),
                         [next](sycl::id<1> i, auto& sum) { sum += next[i]; });
    }
    queue.wait();
    if (sums) heat = *total;
    sycl::free(std::exchange(grid, next), queue);
  };
  step(true);
  const auto start = std::chrono::steady_clock::now();
  for (std::size_t i = 0; i < steps; ++i) step(i % 10 == 0);
  const std::chrono::duration<double, std::micro> time = std::chrono::steady_clock::now() - start;
  std::printf("%f\n", time.count() / static_cast<double>(steps));
  sycl::free(total, queue);
  sycl::free(grid, queue);
  return heat == kCells ? 0 : 1;
} catch (const std::exception& error) {
  std::puts(error.what());
  return 1;
}
