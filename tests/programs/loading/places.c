/* One barrier each from the program, a linked library and an opened one. */
#include <dlfcn.h>
#include <mpi.h>

void linked_barrier(void);

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  MPI_Barrier(MPI_COMM_WORLD); /* site: main */
  linked_barrier();            /* site: outer */
  void (*opened_barrier)(void) = (void (*)(void))dlsym(dlopen(argv[1], RTLD_NOW), "opened_barrier");
  opened_barrier();
  MPI_Finalize();
  return 0;
}
