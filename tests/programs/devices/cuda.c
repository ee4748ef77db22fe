/* Steps on a CUDA device. Arguments: the scenario, and `blocking` to sleep in waits. Rank 0 prints how long
 * it was in the driver. */
#include <cuda.h>

#include "tests/programs/own_clocks.h"
#include "tests/programs/scenario.h"

enum { STEPS = 40 };

static void steps(unsigned microseconds, size_t copied) {
  CUdeviceptr buffer = 0;
  CHECK(cuInit(0) == CUDA_SUCCESS);
  cuCtxSetFlags(arguments[2] != NULL ? CU_CTX_SCHED_BLOCKING_SYNC : CU_CTX_SCHED_SPIN);
  cuMemAlloc(&buffer, 1 << 30);
  double waited = 0;
  for (int step = 0; step < STEPS; ++step) {
    const double start = wall() - cpu_wait();
    cuLaunchKernel(NULL, microseconds, 1, 1, 1, 1, 1, 0, NULL, NULL, NULL);
    if (copied != 0) cuMemcpyDtoH(NULL, buffer, copied); /* site: copy */
    cuCtxSynchronize();                                  /* site: wait */
    waited += wall() - cpu_wait() - start;
    COMPUTE_FOR(0.003);
    MPI_Barrier(WORLD);
  }
  if (rank == 0) tell("waited", waited);
}

static void kernels(void) { steps(30000, 0); }
static void copies(void) { steps(2000, 30000000); }
static void uneven(void) { steps(rank == 1 ? 36000 : 9000, 0); }
static void host_only(void) { COMPUTE_FOR(1); }

MAIN(SCENARIO(start, host_only), SCENARIO(start, kernels), SCENARIO(start, copies), SCENARIO(start, uneven))
