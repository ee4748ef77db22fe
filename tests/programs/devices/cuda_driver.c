/* Stands in for libcuda.so.1. A kernel takes as many microseconds as its grid is wide, and a copy a
 * nanosecond for each byte. Like the real driver it spins unless told to block, and has a thread of its own.
 */
#include <cuda.h>
#include <poll.h>
#include <pthread.h>

#include "tests/programs/devices/made_up_gpu.h"

static struct gpu* gpu;
static int lock;
static unsigned context_flags;
static double done_at;

static void* serve(void* unused) {
  for (;;) {
    BURN(0.002);
    poll(NULL, 0, 20);
  }
  return unused;
}

static void enqueue(double seconds) {
  flock(lock, LOCK_EX);
  const double now = wall();
  done_at = gpu->free_at = (gpu->free_at > now ? gpu->free_at : now) + seconds;
  gpu->busy += seconds;
  flock(lock, LOCK_UN);
}

static OUTLINED CUresult wait_until(double end) {
  const double left = end - wall();
  if (context_flags == CU_CTX_SCHED_BLOCKING_SYNC && left > 0) {
    ppoll(NULL, 0, &(struct timespec){0, (long)(left * 1e9)}, NULL);
  } else {
    COMPUTE_FOR(left);
  }
  return CUDA_SUCCESS;
}

CUresult cuInit(UNUSED unsigned flags) {
  const char* visible = getenv("CUDA_VISIBLE_DEVICES");
  gpu = open_gpu(visible != NULL ? (unsigned)strtoul(visible, NULL, 10) : 0, &lock);
  flock(lock, LOCK_EX);
  gpu->pids[gpu->processes++] = (unsigned)getpid();
  flock(lock, LOCK_UN);
  pthread_t thread;
  return pthread_create(&thread, NULL, serve, NULL) == 0 ? CUDA_SUCCESS : CUDA_ERROR_UNKNOWN;
}

CUresult cuCtxSetFlags(unsigned flags) {
  context_flags = flags;
  return CUDA_SUCCESS;
}

CUresult cuMemAlloc(CUdeviceptr* pointer, size_t bytes) {
  *pointer = __atomic_fetch_add(&gpu->memory, bytes, __ATOMIC_RELAXED);
  return CUDA_SUCCESS;
}

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
CUresult cuLaunchKernel(UNUSED CUfunction kernel, unsigned width, UNUSED unsigned height,
                        UNUSED unsigned depth, UNUSED unsigned x, UNUSED unsigned y, UNUSED unsigned z,
                        UNUSED unsigned shared, UNUSED CUstream stream, UNUSED void** parameters,
                        UNUSED void** extra) {
  enqueue(width / 1e6);
  return CUDA_SUCCESS;
}

CUresult cuCtxSynchronize(void) { return wait_until(done_at); }

CUresult cuMemcpyDtoH(UNUSED void* to, UNUSED CUdeviceptr from, size_t bytes) {
  wait_until(done_at);
  return wait_until(wall() + (double)bytes / 1e9);
}
