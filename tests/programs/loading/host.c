/* A program that links no MPI. It opens a library in a local scope and calls its `whole_job`. With a
 * second argument it looks up MPI_Init through the library's handle and calls that instead. */
#include <dlfcn.h>
#include <stddef.h>
#include <stdio.h>

#ifndef MODE
#define MODE RTLD_LOCAL
#endif

int main(int argc, char** argv) {
  void* library = argc > 1 ? dlopen(argv[1], RTLD_NOW | MODE) : NULL;
  if (library == NULL) return 1;
  if (argc == 2) {
    ((void (*)(void))dlsym(library, "whole_job"))();
  } else {
    if (((int (*)(int*, char***))dlsym(library, "MPI_Init"))(NULL, NULL) != 0) return 2;
    if (((int (*)(void))dlsym(library, "MPI_Finalize"))() != 0) return 3;
  }
  fputs("host done\n", stdout); /* One write, even where MPICH has turned buffering off. */
  return 0;
}
