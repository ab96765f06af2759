! Known work, and assertions.
module support
  use, intrinsic :: iso_c_binding, only: c_char, c_int64_t, c_null_char
  use, intrinsic :: iso_fortran_env, only: error_unit, int64
  implicit none
  private
  public :: expect, expect_count, touch

  interface
    integer(c_int64_t) function workload_run(name, amount) bind(c)
      import
      character(kind=c_char), intent(in) :: name(*)
      integer(c_int64_t), value :: amount
    end function
  end interface

contains

  recursive subroutine touch(pages)
    integer, intent(in) :: pages
    if (workload_run("touch" // c_null_char, int(pages, c_int64_t)) < 0) error stop
  end subroutine touch

  recursive subroutine expect(holds, what)
    logical, intent(in) :: holds
    character(*), intent(in) :: what
    if (.not. holds) error stop "failed: " // what
  end subroutine expect

  ! The first use of a page of the program's own code or stack is a fault too.
  recursive subroutine expect_count(count, pages, what)
    integer(int64), intent(in) :: count
    integer, intent(in) :: pages
    character(*), intent(in) :: what
    if (count >= pages .and. count <= pages + 3) return
    write (error_unit, *) count, "is not", pages
    error stop "failed: " // what
  end subroutine expect_count
end module support
