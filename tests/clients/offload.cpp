// OpenMP offload: a mapped array and a reduction. OMP_TARGET_OFFLOAD=MANDATORY keeps it from running on the host.
#include <cstdio>

constexpr long kCount = 10000;

int main() {
  static long squares[kCount];
  long sum = 0;
#pragma omp target teams distribute parallel for map(from : squares) reduction(+ : sum)
  for (long i = 0; i < kCount; ++i) {
    squares[i] = i * i;
    sum += i;
  }
  std::printf("%ld %ld\n", sum, squares[kCount - 1]);
}
