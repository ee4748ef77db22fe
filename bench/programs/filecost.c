/* Measures what the shim adds to a file call, with as many files open as the argument says. Rounds
 * alternate between pwrite and glibc's other name for it, which the shim leaves alone. */
#include <fcntl.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

ssize_t __pwrite64(int file, const void* bytes, size_t size, off_t at);

enum { rounds = 201, calls = 20000 };

static double nanoseconds_of(ssize_t (*put)(int, const void*, size_t, off_t), const int* files, long count) {
  const double start = PMPI_Wtime();
  for (long call = 0; call < calls; ++call) {
    if (put(files[call % count], "12345678", 8, 0) != 8) abort();
  }
  return (PMPI_Wtime() - start) / calls * 1e9;
}

static int by_value(const void* one, const void* other) {
  return (*(const double*)one > *(const double*)other) - (*(const double*)one < *(const double*)other);
}

static double median_of(double* values) {
  qsort(values, rounds, sizeof *values, by_value);
  return values[rounds / 2];
}

int main(int argc, char** argv) {
  struct rlimit limit;
  getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
  MPI_Init(&argc, &argv);
  const long count = argc > 1 ? strtol(argv[1], NULL, 10) : 1;
  int* files = calloc(count, sizeof *files);
  for (long i = 0; i < count; ++i) {
    char name[32];
    snprintf(name, sizeof name, "file%ld", i);
    files[i] = open(name, O_WRONLY | O_CREAT, 0644);
  }
  double bare[rounds], added[rounds];
  for (int round = 0; round < rounds; ++round) {
    bare[round] = nanoseconds_of(__pwrite64, files, count);
    added[round] = nanoseconds_of(pwrite, files, count) - bare[round];
  }
  printf("callcost bare %f\ncallcost added %f\n", median_of(bare), median_of(added));
  free(files);
  return MPI_Finalize();
}
