/* A library that solves a tridiagonal system with MUMPS's serial build, which brings its own stand-in for
 * MPI. */
#include <dmumps_c.h>

enum { order = 20000, use_comm_world = -987654 };

double solve(double source) {
  static int rows[2 * order], columns[2 * order];
  static double values[2 * order], solution[order];
  int count = 0;
  for (int row = 1; row <= order; ++row) {
    solution[row - 1] = source;
    for (int column = row; column <= row + 1 && column <= order; ++column, ++count)
      rows[count] = row, columns[count] = column, values[count] = row == column ? 3 : -1;
  }
  DMUMPS_STRUC_C mumps = {.sym = 1, .par = 1, .job = -1, .comm_fortran = use_comm_world};
  dmumps_c(&mumps);
  mumps.icntl[0] = mumps.icntl[1] = mumps.icntl[2] = -1;
  mumps.n = order, mumps.nnz = count, mumps.irn = rows, mumps.jcn = columns, mumps.a = values,
  mumps.rhs = solution;
  mumps.job = 6;
  dmumps_c(&mumps);
  mumps.job = -2;
  dmumps_c(&mumps);
  return solution[order / 2];
}
