! Prints the instructions that the module adds to a first and a later measurement of nothing.
program empty
  use, intrinsic :: iso_fortran_env, only: int64
  use papikit
  implicit none
  type(papikit_set) :: set
  type(papikit_result) :: result
  integer(int64) :: counts(1)
  integer :: pass

  call set%open("TOT_INS")
  call papikit_regions_configure("TOT_INS")
  do pass = 1, 2
    call set%start()
    call set%stop(counts)
    call papikit_region_begin("empty")
    call papikit_region_end("empty")
    call papikit_regions_result(result, reset=.true.)
    print *, counts, result%count("TOT_INS", "empty")
  end do
  call papikit_profile(idle, result, "TOT_INS")
  print *, result%count("TOT_INS")

contains

  subroutine idle()
  end subroutine idle
end program empty
