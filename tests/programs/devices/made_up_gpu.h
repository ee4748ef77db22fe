/* A GPU as the two stand-ins for NVIDIA's driver share it: a file in the working folder. Kernels take turns
 * on it, and use no CPU. */
#pragma once

#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <unistd.h>

#include "tests/programs/own_clocks.h"

enum { GPUS = 2, MOST_PROCESSES = 8 };

struct gpu {
  /* When its last kernel ends, and how long all of its kernels take. */
  double free_at;
  double busy;
  /* The same two when NVML last looked. */
  double looked_at;
  double busy_then;
  unsigned long long memory;
  unsigned processes;
  unsigned pids[MOST_PROCESSES];
};

/* `lock` becomes a descriptor for flock. */
static inline struct gpu* open_gpu(unsigned index, int* lock) {
  char name[32];
  snprintf(name, sizeof name, "gpu%u", index);
  *lock = open(name, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
  if (*lock < 0 || ftruncate(*lock, sizeof(struct gpu)) != 0) abort();
  return (struct gpu*)mmap(NULL, sizeof(struct gpu), PROT_READ | PROT_WRITE, MAP_SHARED, *lock, 0);
}
