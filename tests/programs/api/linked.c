/* A user's program that links both installed libraries. */
#include <TAU.h>
#include <TAU_tf.h>
#include <mpi.h>

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  TAU_START("phase");
  void* trace = Ttf_OpenFileForOutput("own.trc", "own.edf");
  if (trace != 0) Ttf_CloseOutputFile(trace);
  TAU_STOP("phase");
  return MPI_Finalize();
}
