program timers
  use mpi
  implicit none
  include 'TauGlobal.fi'
  integer, save :: timer(2) = 0, event(2) = 0
  integer :: error, rank, ranks, view, everyone, got, status, i, calls(64), children(64)
  double precision :: exclusive(64), inclusive(64)
  character(len=16) :: padded = 'rhs'

  call tau_profile_init()
  call tau_profile_timer(timer, 'SOLVER>  long &   name')
  call tau_profile_start(timer)
  call mpi_init(error)
  call mpi_comm_rank(MPI_COMM_WORLD, rank, error)
  call mpi_comm_size(MPI_COMM_WORLD, ranks, error)
  do i = 0, rank
    call tau_start(padded)
    call tau_stop(padded)
  end do
  call tau_register_event(event, 'energy')
  call tau_event(event, 2.5d0)
  call tau_metadata('scheme', 'upwind')

  call tau_register_view()
  call tau_register_communicator()
  call tau_get_global_data()
  ! The original entries made view 1, and communicators 1 to 8.
  call taug_get_global_profile(1, mod(rank, 8) + 1, TAU_ALL_TO_ALL, 0, exclusive, inclusive, calls, children, 64, got, status)
  if (status /= TAUG_SUCCESS .or. got /= (ranks - mod(rank, 8) + 7) / 8) stop 1
  if (any(calls(:got) /= [(i + 1, i = mod(rank, 8), ranks - 1, 8)])) stop 2

  call taug_register_view('rhs', view, status)
  call taug_register_communicator([(i, i = 0, ranks - 1)], ranks, everyone, status)
  if (view /= 2 .or. everyone /= 9) stop 3
  call taug_get_global_data(view, everyone, TAU_ALL_TO_ALL, 0, exclusive, 64, got, status)
  if (got /= ranks .or. any(exclusive(:got) <= 0)) stop 4
  call taug_get_global_data(view, everyone, TAU_ALL_TO_ALL, 0, exclusive, ranks - 1, got, status)
  if (status /= TAUG_NO_ROOM .or. got /= 0) stop 5
  call tau_profile_stop(timer)
  call mpi_finalize(error)
end program
