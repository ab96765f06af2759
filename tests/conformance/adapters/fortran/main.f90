! The conformance adapter for Fortran: reads each line, and runs it here, on a thread or in a child.
module running
  use commands
  use replies
  use system
  implicit none
  private
  public :: run_line

  character(word_length) :: words(64)
  integer :: length

contains

  subroutine run_line(line)
    character(*), intent(in) :: line
    integer(c_long) :: thread
    integer(c_int) :: child, status
    call split(line, words, length)
    select case (words(1))
    case ("thread")
      if (pthread_create(thread, c_null_ptr, c_funloc(run_thread), c_null_ptr) /= 0) error stop
      if (pthread_join(thread, c_null_ptr) /= 0) error stop
      call send()
    case ("fork")
      child = fork()
      if (child == 0) then
        call answer_each()
        call send()
        call exit_at_once(0)
      end if
      if (waitpid(child, status, 0) /= child) error stop
      if (status /= 0) error stop
    case default
      call answer(words)
      call send()
    end select
  end subroutine run_line

  type(c_ptr) function run_thread(argument) bind(c)
    type(c_ptr), value :: argument
    call answer_each()
    run_thread = argument
  end function run_thread

  subroutine answer_each()
    character(word_length) :: command(8)
    integer :: first, last
    first = 2
    do last = 2, length
      if (last < length .and. words(last + 1) /= ";;") cycle
      command = ""
      command(:last - first + 1) = words(first:last)
      call answer(command)
      if (last < length) call say(";;")
      first = last + 2
    end do
  end subroutine answer_each
end module running

program adapter
  use commands, only: run_workload
  use running
  use system
  implicit none
  character(4096) :: line
  type(c_ptr) :: library
  integer :: status

  call get_command_argument(1, line)
  library = dlopen(trim(line) // c_null_char, rtld_now)
  if (.not. c_associated(library)) error stop "cannot load the workload"
  call c_f_procpointer(dlsym(library, "workload_run" // c_null_char), run_workload)
  ! Where it is allowed, this maps all the code and data.
  status = mlockall(mcl_current)
  do
    read (*, "(a)", iostat=status) line
    if (status /= 0) exit
    call run_line(trim(line))
  end do
end program adapter
