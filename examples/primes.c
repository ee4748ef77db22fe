/* Counts primes by trial division. docs/tutorial.md finds why it is slow, and mends it. */
#include <mpi.h>
#include <stdio.h>

enum { LIMIT = 150000 };

static int is_prime(int number) {
  for (int divisor = 2; divisor < number; ++divisor) {
    if (number % divisor == 0) return 0;
  }
  return number > 1;
}

/* The ranks share out the numbers in blocks. */
static int count_own_primes(int rank, int size) {
  const int block = (LIMIT + size - 1) / size;
  int found = 0;
  for (int first = rank * block; first < LIMIT; first += size * block) {
    for (int number = first; number < first + block && number < LIMIT; ++number) found += is_prime(number);
  }
  return found;
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int rank = 0;
  int size = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  int found = count_own_primes(rank, size);
  MPI_Allreduce(MPI_IN_PLACE, &found, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  if (rank == 0) printf("%d primes below %d\n", found, LIMIT);
  MPI_Finalize();
  return 0;
}
