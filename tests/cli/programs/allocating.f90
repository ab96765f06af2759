! Allocates by statement, and by assignment.
program allocating
  implicit none
  real, allocatable :: field(:)
  integer :: i

  allocate (field(1))
  do i = 1, 500
    field = [field, real(i)]
  end do
  if (size(field) /= 501) error stop
end program allocating
