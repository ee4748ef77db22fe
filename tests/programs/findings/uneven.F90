! Rank 1 has more work, and all reach MPI through a routine that two solvers share.
module reductions
  use mpi_f08
  implicit none
contains
  subroutine global_sum(value)
    real(8), intent(inout) :: value
    call MPI_Allreduce(MPI_IN_PLACE, value, 1, MPI_REAL8, MPI_SUM, MPI_COMM_WORLD)
  end subroutine
end module

program uneven
  use reductions
  use omp_lib
  implicit none
  integer :: rank, step
  real(8) :: value = 0, until

  call MPI_Init()
  call MPI_Comm_rank(MPI_COMM_WORLD, rank)
  do step = 1, 6
    until = omp_get_wtime() + 0.02d0 + 0.08d0 * rank
    do while (omp_get_wtime() < until)
    end do
    call global_sum(value)  ! site: late
    call global_sum(value)
  end do
  call MPI_Finalize()
end program
