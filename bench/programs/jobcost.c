/* What a job pays once: the time of MPI_Init and MPI_Finalize, and memory while it runs and at its peak. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "probes.h"

static double megabytes(const char* field) {
  FILE* status = fopen("/proc/self/status", "r");
  char line[256];
  double kilobytes = 0;
  while (status != NULL && fgets(line, sizeof line, status) != NULL) {
    if (strncmp(line, field, strlen(field)) == 0) kilobytes = strtod(line + strlen(field), NULL);
  }
  if (status != NULL) fclose(status);
  return kilobytes * 1024 / 1e6;
}

int main(int argc, char** argv) {
  int rank, size, token = 0;
  const double start = now_ns();
  MPI_Init(&argc, &argv);
  const double init = now_ns() - start;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  MPI_Sendrecv_replace(&token, 1, MPI_INT, (rank + 1) % size, 0, (rank + size - 1) % size, 0, MPI_COMM_WORLD,
                       MPI_STATUS_IGNORE);
  MPI_Barrier(MPI_COMM_WORLD);
  /* At this moment every rank has finished MPI_Init, and none has begun MPI_Finalize. */
  struct timespec middle;
  clock_gettime(CLOCK_REALTIME, &middle);
  MPI_Barrier(MPI_COMM_WORLD);
  const double resident = megabytes("VmRSS:"), own = megabytes("RssAnon:"), end = now_ns();
  MPI_Finalize();
  if (rank != 0) return 0;
  printf("middle %ld.%09ld\n", (long)middle.tv_sec, middle.tv_nsec);
  printf("callcost init_finalize_ms %.2f\n", (init + now_ns() - end) / 1e6);
  printf("callcost heap_mb %.2f\ncallcost resident_mb %.2f\ncallcost peak_mb %.2f\n", own, resident,
         megabytes("VmHWM:"));
  return 0;
}
