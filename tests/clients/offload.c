// OpenMP offload: a mapped array and a reduction. OMP_TARGET_OFFLOAD=MANDATORY keeps it from running on the host.
#include <stdio.h>

enum { kCount = 10000 };

int main(void) {
  static long squares[kCount];
  long sum = 0;
#pragma omp target teams distribute parallel for map(from : squares) reduction(+ : sum)
  for (long i = 0; i < kCount; ++i) {
    squares[i] = i * i;
    sum += i;
  }
  printf("%ld %ld\n", sum, squares[kCount - 1]);
  return 0;
}
