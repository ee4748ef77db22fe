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
  use iso_c_binding, only: c_int
  implicit none
  interface
    subroutine usleep(microseconds) bind(c)
      import :: c_int
      integer(c_int), value :: microseconds
    end subroutine
  end interface
  integer :: rank, step
  real(8) :: value = 0

  call MPI_Init()
  call MPI_Comm_rank(MPI_COMM_WORLD, rank)
  do step = 1, 6
    call usleep(20000 + 80000 * rank)
    call global_sum(value)  ! site: late
    call global_sum(value)
  end do
  call MPI_Finalize()
end program
