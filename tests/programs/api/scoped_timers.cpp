#include <TAU.h>
#include <TauGlobal.h>
#include <mpi.h>

#include <cstdlib>
#include <stdexcept>

namespace {

void fail() {
  TAU_PROFILE(std::string("fail"), "", TAU_MESSAGE)
  throw std::runtime_error("on purpose");
}

}  // namespace

int main() {
  TAU_PROFILE("main", std::string("int ()"), TAU_DEFAULT)
  MPI_Init(nullptr, nullptr);
  try {
    fail();
  } catch (const std::runtime_error&) {
    MPI_Barrier(MPI_COMM_WORLD);
  }
  int view = 0, member = 0, communicator = 0, size = 0;
  double* data = nullptr;
  TauGlobal::tau_register_view("main", &view);
  TauGlobal::tau_register_communicator(&member, 1, &communicator);
  TauGlobal::tau_get_global_data(view, communicator, TAU_ALL_TO_ONE, 0, &data, &size);
  const bool has_time = size == 1 && data[0] > 0;
  std::free(data);
  MPI_Finalize();
  return has_time ? 0 : 1;
}
