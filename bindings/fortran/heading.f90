! papikit for Fortran. Compile this file with your program, `use papikit`, and link with -lpapikit.
! The module papikit, at the end, lists the public names. The others are its parts.
!
! Calls take the optional `stat` and `errmsg`, as `allocate` does. Without `stat`, a failure ends
! the program with `error stop` and the message. Trailing blanks, and a final c_null_char, are no
! part of a name or a path. The constants, the timers papikit_real_ns, papikit_thread_cpu_ns and
! papikit_process_cpu_ns, and the fields of papikit_options and the other records have their names
! and meanings from papikit.h. A record's strings are allocatable, and outlive its result.
!
! Threads may call anything here at once, whatever flags compiled it, because of two rules:
! - Every procedure is recursive, which keeps its variables out of static memory.
! - No function returns a string of deferred length. gfortran keeps such a length in a static
!   variable of the caller.
