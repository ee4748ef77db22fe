// Writes 400 MiB through a C++ stream, and tells how long that took.
#include <mpi.h>

#include <fstream>
#include <string>

#include "tests/programs/own_clocks.h"

int main() {
  const std::string block(1 << 20, 'x');
  MPI_Init(nullptr, nullptr);
  const double begin = wall();
  {
    std::ofstream out("out.dat");
    for (int i = 0; i < 400; ++i) out.seekp(i % 8 << 20) << block;
  }
  tell("out.dat", wall() - begin);
  return MPI_Finalize();
}
