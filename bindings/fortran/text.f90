! Strings, between Fortran's blank padding and C's final NUL.
module papikit_text
  use, intrinsic :: iso_c_binding
  implicit none
  private
  public :: c_strlen, c_strnlen, c_text, copy_text, fill_text, holds_nul, to_c_text, used_length

  ! For local variables. Under -fno-automatic, gfortran does not initialise a bare allocatable one.
  type, public :: string
    character(:), allocatable :: text
  end type string

  interface copy_text
    module procedure copy_pointed_text, copy_array_text
  end interface copy_text

  interface
    pure function c_strlen(text) bind(c, name="strlen")
      import
      type(c_ptr), value :: text
      integer(c_size_t) :: c_strlen
    end function
    pure function c_strnlen(text, most) bind(c, name="strnlen")
      import
      character(kind=c_char), intent(in) :: text(*)
      integer(c_size_t), value :: most
      integer(c_size_t) :: c_strnlen
    end function
  end interface

contains

  ! The length without the padding, and without a NUL that the caller appended for C's sake.
  pure recursive integer function used_length(text)
    character(*), intent(in) :: text
    used_length = len_trim(text)
    if (used_length == 0) return
    if (text(used_length:used_length) == c_null_char) used_length = len_trim(text(:used_length - 1))
  end function used_length

  pure recursive logical function holds_nul(text)
    character(*), intent(in), optional :: text
    holds_nul = .false.
    if (present(text)) holds_nul = index(text(:used_length(text)), c_null_char) > 0
  end function holds_nul

  ! An absent text is an empty one.
  pure recursive subroutine to_c_text(text, converted)
    character(*), intent(in), optional :: text
    type(string), intent(out) :: converted
    converted%text = c_null_char
    if (present(text)) converted%text = c_text(text)
  end subroutine to_c_text

  pure recursive function c_text(text)
    character(*), intent(in) :: text
    character(len_trim(text) + 1, c_char) :: c_text
    c_text = text(:used_length(text)) // c_null_char
  end function c_text

  ! `to` has the length of the C string.
  recursive subroutine fill_text(from, to)
    type(c_ptr), intent(in) :: from
    character(*), intent(out) :: to
    character(kind=c_char), pointer :: letters(:)
    integer :: i
    call c_f_pointer(from, letters, [len(to)])
    do i = 1, len(to)
      to(i:i) = letters(i)
    end do
  end subroutine fill_text

  recursive subroutine copy_pointed_text(from, to)
    type(c_ptr), intent(in) :: from
    character(:), allocatable, intent(out) :: to
    integer(c_size_t) :: length
    length = c_strlen(from)
    allocate (character(length) :: to)
    call fill_text(from, to)
  end subroutine copy_pointed_text

  recursive subroutine copy_array_text(from, to)
    character(kind=c_char), intent(in), contiguous :: from(:)
    character(:), allocatable, intent(out) :: to
    integer(c_size_t) :: length
    length = c_strnlen(from, size(from, kind=c_size_t))
    allocate (character(length) :: to)
    to(:) = transfer(from(:length), to)
  end subroutine copy_array_text
end module papikit_text
