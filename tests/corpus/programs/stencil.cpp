// A heat equation on a slab for each rank. The corpus builds it with and without optimisation.
#include <mpi.h>

#include <cstdio>
#include <vector>

namespace {

constexpr int kSide = 300;

struct Grid {
  std::vector<double> values = std::vector<double>(std::size_t{kSide} * kSide, 1);

  double& at(int row, int column) { return values[row * kSide + column]; }
};

void relax(Grid& from, Grid& to) {
  for (int row = 1; row < kSide - 1; ++row) {
    for (int column = 1; column < kSide - 1; ++column)
      to.at(row, column) = 0.25 * (from.at(row - 1, column) + from.at(row + 1, column) +
                                   from.at(row, column - 1) + from.at(row, column + 1));
  }
}

}  // namespace

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  Grid old_grid;
  Grid new_grid;
  for (int step = 0; step < 1500; ++step) {
    MPI_Sendrecv(&old_grid.at(1, 0), kSide, MPI_DOUBLE, 1 - rank, 0, &old_grid.at(0, 0), kSide, MPI_DOUBLE,
                 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    relax(old_grid, new_grid);
    old_grid.values.swap(new_grid.values);
  }
  std::printf("%g\n", old_grid.at(kSide / 2, kSide / 2));
  return MPI_Finalize();
}
