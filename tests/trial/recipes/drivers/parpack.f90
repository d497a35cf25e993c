program lanczos
  use mpi
  implicit none
  integer, parameter :: n = 300, wanted = 4, basis = 20, work = basis * (basis + 8)
  integer :: rank, error, request = 0, info = 0, settings(11) = 0, at(11), i
  double precision :: tolerance = 1d-8, residual(n), vectors(n, basis), d(3 * n), l(work)
  call MPI_Init(error)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  settings([1, 3, 7]) = [1, 100, 1]
  do
    call pdsaupd(MPI_COMM_WORLD, request, 'I', n, 'LM', wanted, tolerance, residual, basis, &
                 vectors, n, settings, at, d, l, work, info)
    if (abs(request) /= 1) exit
    d(at(2):at(2) + n - 1) = d(at(1):at(1) + n - 1) * [(rank * n + i, i = 1, n)]
  end do
  call MPI_Finalize(error)
end program
