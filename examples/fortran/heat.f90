! Heat spreads along a rod that MPI splits among ranks, and OpenMP among their threads.
!
!   mpifort -fopenmp $(pkg-config --variable=fortran_source papikit) heat.f90 \
!       $(pkg-config --libs papikit) -o heat
!   mpirun -np 2 papikit stat --json run.json ./heat
!   papikit report .
program heat
  use, intrinsic :: iso_fortran_env, only: real64
  use mpi_f08
  use papikit
  implicit none

  integer, parameter :: cells = 2**20, steps = 10
  real(real64), allocatable :: now(:), next(:)
  type(papikit_result) :: regions
  integer :: provided, rank, ranks, step

  call MPI_Init_thread(MPI_THREAD_FUNNELED, provided)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank)
  call MPI_Comm_size(MPI_COMM_WORLD, ranks)
  allocate (now(0:cells + 1), next(cells))

  ! A region counts its own thread, so each thread opens it.
  !$omp parallel
  call fill()
  do step = 1, steps
    !$omp master
    call exchange()
    !$omp end master
    !$omp barrier
    call relax()
  end do
  !$omp end parallel

  call papikit_regions_result(regions)
  print "(a, i0, a, i0, a)", "rank ", rank, " filled its cells with ", &
    regions%count("PAGE_FAULTS", region="fill"), " page faults"
  call regions%free()
  call MPI_Finalize()

contains

  ! The first write to each page is a fault.
  subroutine fill()
    integer :: i
    call papikit_region_begin("fill")
    !$omp do schedule(static)
    do i = 1, cells
      now(i) = rank
      next(i) = 0
    end do
    !$omp end do
    call papikit_region_end("fill")
  end subroutine fill

  ! The rod is a ring.
  subroutine exchange()
    integer :: left, right
    left = modulo(rank - 1, ranks)
    right = modulo(rank + 1, ranks)
    call papikit_region_begin("exchange")
    call MPI_Sendrecv(now(1), 1, MPI_DOUBLE_PRECISION, left, 0, now(cells + 1), 1, &
                      MPI_DOUBLE_PRECISION, right, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE)
    call MPI_Sendrecv(now(cells), 1, MPI_DOUBLE_PRECISION, right, 0, now(0), 1, &
                      MPI_DOUBLE_PRECISION, left, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE)
    call papikit_region_end("exchange")
  end subroutine exchange

  subroutine relax()
    integer :: i
    call papikit_region_begin("relax")
    !$omp do schedule(static)
    do i = 1, cells
      next(i) = (now(i - 1) + 2 * now(i) + now(i + 1)) / 4
    end do
    !$omp end do
    !$omp do schedule(static)
    do i = 1, cells
      now(i) = next(i)
    end do
    !$omp end do
    call papikit_region_end("relax")
  end subroutine relax
end program heat
