! The same traffic on two ranks through each of Fortran's three bindings.

#define TRAFFIC \
  integer :: out(8), in(8), i; \
  out = 1; \
  do i = 1, 7; \
    call MPI_Irecv(in, 8, MPI_INTEGER, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, requests(1), error); \
    call MPI_Send(out, 3, MPI_INTEGER, 1 - me, 0, MPI_COMM_WORLD, error); \
    call MPI_Waitall(1, requests, MPI_STATUSES_IGNORE, error); \
  end do; \
  call MPI_Alltoallv(out, [1, 2], [0, 4], MPI_INTEGER, in, [me + 1, me + 1], [0, 4], MPI_INTEGER, \
    MPI_COMM_WORLD, error); \
  call MPI_Allgather(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, in, 4, MPI_INTEGER, MPI_COMM_WORLD, error); \
  call MPI_Comm_size(MPI_COMM_WORLD, i, error)

subroutine with_include(me)
  implicit none
  include "mpif.h"
  integer :: me, error, requests(1)
  TRAFFIC
end subroutine

subroutine with_module(me)
  use mpi
  implicit none
  integer :: me, error, requests(1)
  TRAFFIC
end subroutine

subroutine with_f08(me)
  use mpi_f08
  implicit none
  integer :: me, error
  type(MPI_Request) :: requests(1)
  TRAFFIC
end subroutine

subroutine region(level, label)
  integer :: level
  character(*) :: label
  call MPI_Pcontrol(level, label)
end subroutine

program bindings
  use mpi_f08
  implicit none
  integer :: me
  character(20) :: padded = "module"
  call MPI_Init()
  call MPI_Comm_rank(MPI_COMM_WORLD, me)
  call region(1, "include" // char(0))
  call with_include(me)
  call region(-1, "include" // char(0))
  call region(1, padded)
  call with_module(me)
  call region(-1, padded)
  call region(1, "f08")
  call with_f08(me)
  call region(-1, "f08")
  call MPI_Finalize()
end program
