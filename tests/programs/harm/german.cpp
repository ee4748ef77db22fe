// Sets a global C++ locale, and with it the C one, before MPI starts.
#include <mpi.h>

#include <cstdio>
#include <locale>
#include <sstream>

int main() {
  std::locale::global(std::locale("de_DE.UTF-8"));
  MPI_Init(nullptr, nullptr);
  for (int i = 0; i < 1500; ++i) MPI_Barrier(MPI_COMM_SELF);
  MPI_Finalize();
  std::ostringstream text;
  text << 1234.5;
  std::printf("%s %.1f\n", text.str().c_str(), 2.5);
}
