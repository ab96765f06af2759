! A command's fields, and its reply. Both are in fixed memory, so they add no page faults.
module replies
  use, intrinsic :: ieee_arithmetic, only: ieee_is_nan
  use, intrinsic :: iso_fortran_env, only: int64, output_unit, real64
  use papikit, only: PAPIKIT_NOT_COUNTED
  implicit none
  private
  public :: word_length, number, send, say, say_count, say_real, split, take_back

  integer, parameter :: word_length = 512
  character, parameter :: tab = achar(9), newline = achar(10), backslash = achar(92)
  character(2**18) :: reply = ""
  integer, public, protected :: said = 0

contains

  subroutine split(line, words, length)
    character(*), intent(in) :: line
    character(word_length), intent(out) :: words(:)
    integer, intent(out) :: length
    character :: letter
    integer :: at, filled
    words = ""
    length = 1
    filled = 0
    at = 0
    do while (at < len(line))
      at = at + 1
      letter = line(at:at)
      if (letter == tab) then
        length = length + 1
        filled = 0
        cycle
      else if (letter == backslash .and. at < len(line)) then
        at = at + 1
        letter = line(at:at)
        if (letter == "n") letter = newline
        if (letter == "t") letter = tab
      end if
      filled = filled + 1
      words(length)(filled:filled) = letter
    end do
  end subroutine split

  integer(int64) function number(word)
    character(*), intent(in) :: word
    read (word, *) number
  end function number

  subroutine append(text)
    character(*), intent(in) :: text
    reply(said + 1:said + len(text)) = text
    said = said + len(text)
  end subroutine append

  subroutine say(text)
    character(*), intent(in) :: text
    integer :: i
    if (said > 0) call append(tab)
    do i = 1, len_trim(text)
      select case (text(i:i))
      case (newline); call append(backslash // "n")
      case (tab); call append(backslash // "t")
      case (backslash); call append(backslash // backslash)
      case default; call append(text(i:i))
      end select
    end do
  end subroutine say

  impure elemental subroutine say_count(count)
    integer(int64), intent(in) :: count
    character(20) :: text
    text = "none"
    if (count /= PAPIKIT_NOT_COUNTED) write (text, "(i0)") count
    call say(text)
  end subroutine say_count

  impure elemental subroutine say_real(value, decimals)
    real(real64), intent(in) :: value
    integer, intent(in) :: decimals
    character(40) :: text
    if (ieee_is_nan(value)) then
      call say("none")
    else if (decimals == 0) then
      call say_count(nint(value, int64))
    else
      write (text, "(f40." // achar(iachar("0") + decimals) // ")") value
      call say(adjustl(text))
    end if
  end subroutine say_real

  subroutine take_back(length)
    integer, intent(in) :: length
    said = length
  end subroutine take_back

  subroutine send()
    write (output_unit, "(a)") reply(:said)
    flush (output_unit)
    said = 0
  end subroutine send
end module replies
