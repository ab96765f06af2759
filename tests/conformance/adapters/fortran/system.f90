! What the adapter needs from C: threads, processes, the workload, and a collector to play.
module system
  use, intrinsic :: iso_c_binding
  implicit none

  integer(c_int), parameter :: rtld_now = 2, mcl_current = 1

  abstract interface
    integer(c_int64_t) function workload(name, amount) bind(c)
      import
      character(kind=c_char), intent(in) :: name(*)
      integer(c_int64_t), value :: amount
    end function
  end interface

  interface
    type(c_ptr) function dlopen(path, flags) bind(c)
      import
      character(kind=c_char), intent(in) :: path(*)
      integer(c_int), value :: flags
    end function
    type(c_funptr) function dlsym(library, name) bind(c)
      import
      type(c_ptr), value :: library
      character(kind=c_char), intent(in) :: name(*)
    end function
    integer(c_int) function mlockall(flags) bind(c)
      import
      integer(c_int), value :: flags
    end function
    integer(c_int) function pthread_create(thread, attributes, start, argument) bind(c)
      import
      integer(c_long), intent(out) :: thread
      type(c_ptr), value :: attributes, argument
      type(c_funptr), value :: start
    end function
    integer(c_int) function pthread_join(thread, returned) bind(c)
      import
      integer(c_long), value :: thread
      type(c_ptr), value :: returned
    end function
    integer(c_int) function fork() bind(c)
      import
    end function
    integer(c_int) function waitpid(child, status, options) bind(c)
      import
      integer(c_int), value :: child, options
      integer(c_int), intent(out) :: status
    end function
    subroutine exit_at_once(status) bind(c, name="_exit")
      import
      integer(c_int), value :: status
    end subroutine
    subroutine papikit_gc_begin() bind(c)
    end subroutine
    subroutine papikit_gc_end() bind(c)
    end subroutine
  end interface
end module system
