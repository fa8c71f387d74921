// A matrix product by oneMKL, held against three loops.
#include <cstdio>
#include <oneapi/mkl/blas.hpp>
#include <sycl/sycl.hpp>

int main() try {
  constexpr std::int64_t kSide = 96;
  constexpr std::int64_t kCount = kSide * kSide;
  sycl::queue queue;
  auto* left = sycl::malloc_shared<float>(3 * kCount, queue);
  float* right = left + kCount;
  float* product = right + kCount;
  for (std::int64_t i = 0; i < 3 * kCount; ++i) left[i] = static_cast<float>(i % 7 - 3);

  constexpr auto kAsItIs = oneapi::mkl::transpose::nontrans;
  oneapi::mkl::blas::row_major::gemm(queue, kAsItIs, kAsItIs, kSide, kSide, kSide, 1.0F, left, kSide, right, kSide,
                                     0.0F, product, kSide)
      .wait_and_throw();

  int wrong = 0;
  for (std::int64_t i = 0; i < kCount; ++i) {
    float expected = 0;
    for (std::int64_t k = 0; k < kSide; ++k) expected += left[i - i % kSide + k] * right[k * kSide + i % kSide];
    wrong += product[i] == expected ? 0 : 1;
  }
  sycl::free(left, queue);
  std::puts(wrong == 0 ? "right" : "wrong");
  return wrong == 0 ? 0 : 1;
} catch (const std::exception& error) {
  std::puts(error.what());
  return 2;
}
