! papikit for Fortran. Compile this file with your program, `use papikit`, and link with -lpapikit.
! The module papikit, at the end, lists the public names. The others are its parts.
!
! Threads may call anything here at once, whatever flags compiled it, because of two rules:
! - Every procedure is recursive, which keeps its variables out of static memory.
! - No function returns a string of deferred length. gfortran keeps such a length in a static
!   variable of the caller.
