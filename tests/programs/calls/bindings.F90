! One program for the three bindings: BINDING is 1 for mpif.h, 2 for `use mpi` and 3 for `use mpi_f08`.
#if BINDING == 3
#define HANDLE(kind) type(kind)
#define ERR
#define ONLY_ERR
#else
#define HANDLE(kind) integer
#define ERR , error
#define ONLY_ERR error
#endif

program bindings
  use iso_c_binding
#if BINDING == 3
  use mpi_f08
#elif BINDING == 2
  use mpi
#endif
  implicit none
#if BINDING == 1
  include 'mpif.h'
#endif
  interface
    subroutine c_barriers(comm, count) bind(c)
      import :: c_int
      integer(c_int), value :: comm, count
    end subroutine
  end interface
  integer :: rank, error, granted
  character(32) :: scenario

  call get_command_argument(1, scenario)
  if (scenario == 'mixed_threads') then
    call MPI_Init_thread(MPI_THREAD_MULTIPLE, granted ERR)
  else
    call MPI_Init(ONLY_ERR)
  end if
  call MPI_Comm_rank(MPI_COMM_WORLD, rank ERR)
  select case (scenario)
  case ('barriers'); call barriers(MPI_COMM_WORLD, 3)
  case ('in_place'); call in_place
  case ('mixed'); call mixed(MPI_COMM_WORLD)
  case ('mixed_threads'); call mixed_threads
  case ('ping_pong'); call ping_pong
  case ('strided'); call strided
  case ('large_counts'); call large_counts
  case ('markers'); call markers
  case ('helpers'); call helpers
  case default; error stop 98
  end select
  call MPI_Finalize(ONLY_ERR)

contains

  subroutine barriers(comm, count)
    HANDLE(MPI_Comm) :: comm
    integer :: count, i, error
    do i = 1, count
      call MPI_Barrier(comm ERR) ! site: barriers
    end do
  end subroutine

  subroutine in_place
    integer :: values(4)
    values(1) = 5 + 2 * rank
    call MPI_Allreduce(MPI_IN_PLACE, values, 1, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD ERR) ! site: allreduce
    if (values(1) /= 12) error stop 1
    values(2 * rank + 1:2 * rank + 2) = rank
    call MPI_Allgather(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, values, 2, MPI_INTEGER, MPI_COMM_WORLD ERR)
    if (any(values /= [0, 0, 1, 1])) error stop 2
    values = rank + 3
    if (rank == 0) then
      call MPI_Gather(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, values, 2, MPI_INTEGER, 0, MPI_COMM_WORLD ERR)
      if (any(values /= [3, 3, 4, 4])) error stop 3
    else
      call MPI_Gather(values, 2, MPI_INTEGER, values(3:), 0, MPI_INTEGER, 0, MPI_COMM_WORLD ERR)
    end if
  end subroutine

  subroutine mixed(comm)
    HANDLE(MPI_Comm) :: comm
    call barriers(comm, 10)
    call c_barriers(transfer(comm, 0), 5)
  end subroutine

  subroutine mixed_threads
    HANDLE(MPI_Comm) :: own(2)
    integer :: i
    do i = 1, 2
      call MPI_Comm_dup(MPI_COMM_WORLD, own(i) ERR)
    end do
    !$omp parallel do num_threads(2) schedule(static, 1)
    do i = 1, 2
      call mixed(own(i))
    end do
  end subroutine

  subroutine ping_pong
    integer :: ball(3), i
    ball = 0
    do i = 1, 10
      if (rank == 0) call MPI_Send(ball, 3, MPI_INTEGER, 1, 0, MPI_COMM_WORLD ERR)
      call MPI_Recv(ball, 3, MPI_INTEGER, 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE ERR)
      if (rank == 1) call MPI_Send(ball, 3, MPI_INTEGER, 0, 0, MPI_COMM_WORLD ERR)
    end do
  end subroutine

  subroutine strided
    integer, asynchronous :: numbers(10)
    integer :: got(5), i
    HANDLE(MPI_Request) :: request
    numbers = [(i, i = 1, 10)]
    call MPI_Barrier(MPI_COMM_WORLD ERR)
    call MPI_Isend(numbers(1:10:2), 5, MPI_INTEGER, 1 - rank, 0, MPI_COMM_WORLD, request ERR)
    call MPI_Recv(got, 5, MPI_INTEGER, 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE ERR)
    call MPI_Wait(request, MPI_STATUS_IGNORE ERR)
    call MPI_Bcast(got, 5, MPI_INTEGER, 0, MPI_COMM_WORLD ERR)
    if (any(got /= [1, 3, 5, 7, 9])) error stop 4
  end subroutine

  subroutine large_counts
#ifdef LARGE_COUNTS
    integer :: numbers(6) = 0
    integer(MPI_COUNT_KIND) :: count = 6, bytes
    call MPI_Bcast(numbers, count, MPI_INTEGER, 0, MPI_COMM_WORLD) ! site: large_bcast
    call MPI_Type_size(MPI_INTEGER, bytes) ! site: large_size
    if (bytes /= 4) error stop 5
#endif
  end subroutine

  subroutine markers
    integer, volatile :: sent(3), got(8)
    integer(MPI_ADDRESS_KIND) :: address(1)
    integer :: one_before(1), many_before(1)
    HANDLE(MPI_Datatype) :: absolute
    HANDLE(MPI_Request) :: requests(2)
    one_before = transfer(MPI_STATUS_IGNORE, one_before, 1)
    many_before = transfer(MPI_STATUSES_IGNORE, many_before, 1)
    sent = rank + 20
    call MPI_Get_address(sent, address(1) ERR)
    call MPI_Type_create_hindexed(1, [3], address, MPI_INTEGER, absolute ERR)
    call MPI_Type_commit(absolute ERR)
    call MPI_Isend(MPI_BOTTOM, 1, absolute, 1 - rank, 0, MPI_COMM_WORLD, requests(1) ERR)
    call MPI_Recv(got, 8, MPI_INTEGER, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE ERR)
    if (any(got(1:3) /= 21 - rank)) error stop 5
    call MPI_Irecv(got, 8, MPI_INTEGER, 1 - rank, 1, MPI_COMM_WORLD, requests(2) ERR)
    call MPI_Send(sent, 2, MPI_INTEGER, 1 - rank, 1, MPI_COMM_WORLD ERR)
    call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE ERR)
    if (any(one_before /= transfer(MPI_STATUS_IGNORE, one_before, 1))) error stop 6
    if (any(many_before /= transfer(MPI_STATUSES_IGNORE, many_before, 1))) error stop 7
  end subroutine

  ! Calls whose bindings make other calls, take strings, or never reach the C function.
  subroutine helpers
    integer :: out(4), got(4), length
    integer(MPI_ADDRESS_KIND) :: bound
    logical :: found
    character(MPI_MAX_OBJECT_NAME) :: name
    HANDLE(MPI_Comm) :: line
    out = 0
    call MPI_Alltoallw(out, [1, 1], [0, 4], [MPI_INTEGER, MPI_INTEGER], got, [1, 1], [0, 4], &
                       [MPI_INTEGER, MPI_INTEGER], MPI_COMM_WORLD ERR)
    call MPI_Allgatherv(out, 1, MPI_INTEGER, got, [1, 1], [0, 1], MPI_INTEGER, MPI_COMM_WORLD ERR)
    call MPI_Cart_create(MPI_COMM_WORLD, 1, [2], [.true.], .false., line ERR)
    call MPI_Cart_rank(line, [1], length ERR)
    call MPI_Comm_set_name(line, 'a line' ERR)
    call MPI_Comm_get_name(line, name, length ERR)
    if (name /= 'a line') error stop 8
    call MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_TAG_UB, bound, found ERR)
    if (.not. found .or. bound < 32767) error stop 9
    if (MPI_Wtime() < 0) error stop 10
  end subroutine

end program
