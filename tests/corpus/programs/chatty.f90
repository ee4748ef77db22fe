! Prints a line every so many steps. Usage: chatty STEPS
program chatty
  use mpi
  implicit none
  integer :: error, i, j, every
  double precision :: x, total
  character(16) :: argument

  call get_command_argument(1, argument)
  read(argument, *) every
  call MPI_Init(error)
  x = 1
  do i = 1, 500000
    do j = 1, 100
      x = x * 0.999999d0 + 1d0 / (i + j)
    end do
    if (mod(i, every) == 0) print *, 'step', i, 'residual', x, 'ratio', x / i
    if (mod(i, 1000) == 0) call MPI_Allreduce(x, total, 1, MPI_DOUBLE_PRECISION, MPI_SUM, MPI_COMM_WORLD, error)
  end do
  call MPI_Finalize(error)
end
