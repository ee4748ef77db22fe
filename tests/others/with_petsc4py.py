"""Solves Poisson's equation on a square by conjugate gradients."""
from petsc4py import PETSc

SIDE = 400
matrix = PETSc.Mat().createAIJ([SIDE**2] * 2, nnz=5)
for row in range(*matrix.getOwnershipRange()):
    neighbours = [row + step for step in (-SIDE, -1, 1, SIDE) if 0 <= row + step < SIDE**2]
    matrix.setValues(row, [row, *neighbours], [4.0] + [-1.0] * len(neighbours))
matrix.assemble()
solution, source = matrix.createVecs()
source.set(1)
solver = PETSc.KSP().create()
solver.setType("cg")
solver.setOperators(matrix)
solver.solve(source, solution)
PETSc.Sys.Print("result", solver.getIterationNumber(), solution.norm())
