! Writes a line to each of 200 open units in turn.
program units
  implicit none
  include 'mpif.h'
  integer :: error, step, unit
  character(len=20) :: name

  call MPI_Init(error)
  do unit = 101, 300
    write (name, '(a, i0, a)') 'probe', unit, '.dat'
    open (unit, file=name)
  end do
  do step = 1, 100
    do unit = 101, 300
      write (unit, '(i9)') step
      flush (unit)
    end do
  end do
  call MPI_Finalize(error)
end program
