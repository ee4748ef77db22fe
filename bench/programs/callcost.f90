! The null_send of callcost.c through mpi_f08: nanoseconds per call in the fastest of several rounds.
program callcost
  use mpi_f08
  implicit none
  integer, parameter :: rounds = 9, calls = 50000
  integer :: rank, round, i
  double precision :: out = 0, best = huge(best), start

  call MPI_Init()
  call MPI_Comm_rank(MPI_COMM_WORLD, rank)
  do round = 1, rounds
    call MPI_Barrier(MPI_COMM_WORLD)
    start = MPI_Wtime()
    do i = 1, calls
      call MPI_Send(out, 1, MPI_DOUBLE_PRECISION, MPI_PROC_NULL, 0, MPI_COMM_WORLD)
    end do
    best = min(best, (MPI_Wtime() - start) * 1d9 / calls)
  end do
  if (rank == 0) print '(a, f0.1)', 'callcost fortran_null_send ', best
  call MPI_Finalize()
end program
