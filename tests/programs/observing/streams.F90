! Writes 400 MiB from a module's procedure, and tells how long that took.
module output
  use mpi
  implicit none
contains
  subroutine save_field()
    character(1048576), save :: field = 'x'
    integer(8) :: first, last, rate
    integer :: i, error
    call system_clock(first, rate)
    open(10, file='out.dat', access='stream')
    do i = 0, 399
      write(10, pos=mod(i, 8) * len(field) + 1) field
    end do
    close(10)
    call system_clock(last)
    print *, 'out.dat', dble(last - first) / dble(rate)
    call MPI_Barrier(MPI_COMM_WORLD, error) ! site: save_field
  end subroutine
end module

program streams
  use output
  implicit none
  integer :: error
  call MPI_Init(error)
  call save_field() ! site: program
  call MPI_Finalize(error)
end program
