! Fills short arrays, and prints the milliseconds of processor time that it took.
program rows
    implicit none
    type row
        integer, allocatable :: cells(:)
    end type
    type(row), allocatable :: table(:)
    double precision :: began, ended
    integer :: round, i

    call cpu_time(began)
    do round = 1, 4000
        allocate (table(100))
        do i = 1, size(table)
            allocate (table(i)%cells(i), source=round)
        end do
        if (table(100)%cells(100) /= round) error stop
        deallocate (table)
    end do
    call cpu_time(ended)
    print '(f0.3)', 1000*(ended - began)
end program
