// An MPI program. Every rank leaks a queue, and the odd ones a list. With an argument it then waits to be killed.
#include <mpi.h>
#include <unistd.h>

#include "gpu.hpp"

int main(int count, char** words) {
  MPI_Init(&count, &words);
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  {
    const Gpu gpu;
    gpu.queue();
    if (rank % 2 == 1) gpu.list();  // @odd_ranks
  }
  if (count > 1) {
    dprintf(STDOUT_FILENO, "%d\n", getpid());
    pause();
  }
  MPI_Finalize();
}
