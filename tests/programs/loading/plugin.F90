subroutine synchronize() bind(c)
  implicit none
  include 'mpif.h'
  integer :: error

  call MPI_Barrier(MPI_COMM_WORLD, error) ! site: plugin
end subroutine
