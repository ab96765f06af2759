! Event sets.
module papikit_sets
  use papikit_calls
  use papikit_errors
  use papikit_records
  use papikit_results
  use papikit_text
  implicit none
  private

  ! Events that count together. It is a handle: assignment does not copy the set, and only `destroy`
  ! frees it. While it runs, it belongs to the thread that started it. Starting, reading and
  ! stopping allocate nothing.
  type, public :: papikit_set
    private
    integer(c_int64_t) :: handle = 0
  contains
    procedure :: open, create, destroy, clear, start, reset, stop
    procedure :: size => set_size
    procedure :: get_values, get_elapsed_ns, get_result
    generic :: add => add_constant, add_named
    generic :: remove => remove_constant, remove_named
    generic :: read => read_integer, read_real
    generic :: accum => accum_integer, accum_real
    procedure, private :: add_constant, add_named, remove_constant, remove_named
    procedure, private :: read_integer, read_real, accum_integer, accum_real
  end type papikit_set

  ! The loader fills these in before the program starts. A direct call would have it look the
  ! function up on first use, inside the count. They have a prefix because gfortran makes their
  ! names global.
  procedure(c_papikit_set_read), pointer :: papikit_bound_read => c_papikit_set_read
  procedure(c_papikit_set_read_f64), pointer :: papikit_bound_read_f64 => c_papikit_set_read_f64
  procedure(c_papikit_set_accum), pointer :: papikit_bound_accum => c_papikit_set_accum
  procedure(c_papikit_set_accum_f64), pointer :: papikit_bound_accum_f64 => c_papikit_set_accum_f64
  procedure(c_papikit_set_stop), pointer :: papikit_bound_stop => c_papikit_set_stop

contains

  ! Makes a set of the comma-separated events. With none it takes PAPIKIT_EVENTS, or else the
  ! default events that count here.
  recursive subroutine open(self, events, options, stat, errmsg)
    class(papikit_set), intent(out) :: self
    character(*), intent(in), optional :: events
    type(papikit_options), intent(in), optional :: options
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(string) :: names
    if (refused(events, stat, errmsg)) return
    call to_c_text(events, names)
    call check(c_papikit_set_open(names%text, options, self%handle), stat, errmsg)
  end subroutine open

  ! Makes an empty set.
  recursive subroutine create(self, options, stat, errmsg)
    class(papikit_set), intent(out) :: self
    type(papikit_options), intent(in), optional :: options
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call check(c_papikit_set_create(options, self%handle), stat, errmsg)
  end subroutine create

  ! Frees the set, running or not.
  recursive subroutine destroy(self, stat, errmsg)
    class(papikit_set), intent(in) :: self
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call check(c_papikit_set_destroy(self%handle), stat, errmsg)
  end subroutine destroy

  ! Appends an event such as PAPIKIT_TOT_INS, after trying it.
  recursive subroutine add_constant(self, event, stat, errmsg)
    class(papikit_set), intent(in) :: self
    integer(c_int32_t), intent(in) :: event
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call check(c_papikit_set_add(self%handle, event), stat, errmsg)
  end subroutine add_constant

  ! Appends an event in any spelling, or a comma-separated list: all are added or none.
  recursive subroutine add_named(self, events, stat, errmsg)
    class(papikit_set), intent(in) :: self
    character(*), intent(in) :: events
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    if (refused(events, stat, errmsg)) return
    call check(c_papikit_set_add_named(self%handle, c_text(events)), stat, errmsg)
  end subroutine add_named

  ! Removes an event such as PAPIKIT_TOT_INS.
  recursive subroutine remove_constant(self, event, stat, errmsg)
    class(papikit_set), intent(in) :: self
    integer(c_int32_t), intent(in) :: event
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call check(c_papikit_set_remove(self%handle, event), stat, errmsg)
  end subroutine remove_constant

  ! Removes an event in any spelling.
  recursive subroutine remove_named(self, event, stat, errmsg)
    class(papikit_set), intent(in) :: self
    character(*), intent(in) :: event
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    if (refused(event, stat, errmsg)) return
    call check(c_papikit_set_remove_named(self%handle, c_text(event)), stat, errmsg)
  end subroutine remove_named

  ! Removes every event.
  recursive subroutine clear(self, stat, errmsg)
    class(papikit_set), intent(in) :: self
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call check(c_papikit_set_clear(self%handle), stat, errmsg)
  end subroutine clear

  ! Counts from zero, on the calling thread.
  recursive subroutine start(self, stat, errmsg)
    class(papikit_set), intent(in) :: self
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call check(c_papikit_set_start(self%handle), stat, errmsg)
  end subroutine start

  ! Takes the counts back to zero, running or not.
  recursive subroutine reset(self, stat, errmsg)
    class(papikit_set), intent(in) :: self
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call check(c_papikit_set_reset(self%handle), stat, errmsg)
  end subroutine reset

  ! Stores the counts so far. An event that was not counted gives PAPIKIT_NOT_COUNTED.
  recursive subroutine read_integer(self, counts, stat, errmsg)
    class(papikit_set), intent(in) :: self
    integer(c_int64_t), intent(inout), contiguous :: counts(:)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    integer(c_int32_t) :: status
    status = papikit_bound_read(self%handle, counts, size(counts, kind=c_int64_t))
    call check(status, stat, errmsg)
  end subroutine read_integer

  ! Stores the counts so far, with their fractions. An event that was not counted gives NaN.
  recursive subroutine read_real(self, counts, stat, errmsg)
    class(papikit_set), intent(in) :: self
    real(c_double), intent(inout), contiguous :: counts(:)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    integer(c_int32_t) :: status
    status = papikit_bound_read_f64(self%handle, counts, size(counts, kind=c_int64_t))
    call check(status, stat, errmsg)
  end subroutine read_real

  ! Adds the counts to `sums` and resets the set, in one reading.
  recursive subroutine accum_integer(self, sums, stat, errmsg)
    class(papikit_set), intent(in) :: self
    integer(c_int64_t), intent(inout), contiguous :: sums(:)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    integer(c_int32_t) :: status
    status = papikit_bound_accum(self%handle, sums, size(sums, kind=c_int64_t))
    call check(status, stat, errmsg)
  end subroutine accum_integer

  ! Adds the counts, with their fractions, to `sums` and resets the set, in one reading.
  recursive subroutine accum_real(self, sums, stat, errmsg)
    class(papikit_set), intent(in) :: self
    real(c_double), intent(inout), contiguous :: sums(:)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    integer(c_int32_t) :: status
    status = papikit_bound_accum_f64(self%handle, sums, size(sums, kind=c_int64_t))
    call check(status, stat, errmsg)
  end subroutine accum_real

  ! Stops, and stores the final counts if `counts` is given.
  recursive subroutine stop(self, counts, stat, errmsg)
    class(papikit_set), intent(in) :: self
    integer(c_int64_t), intent(inout), contiguous, optional :: counts(:)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    integer(c_int32_t) :: status
    if (present(counts)) then
      status = papikit_bound_stop(self%handle, counts, size(counts, kind=c_int64_t))
    else
      status = papikit_bound_stop(self%handle, length=0_c_int64_t)
    end if
    call check(status, stat, errmsg)
  end subroutine stop

  ! The number of events in the set.
  recursive integer function set_size(self, stat, errmsg)
    class(papikit_set), intent(in) :: self
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    integer(c_int64_t) :: length
    set_size = 0
    if (.not. failed(c_papikit_set_size(self%handle, length), stat, errmsg)) set_size = int(length)
  end function set_size

  ! Each event, with its count as of the latest read, accum or stop.
  recursive subroutine get_values(self, values, stat, errmsg)
    class(papikit_set), intent(in) :: self
    type(papikit_value), allocatable, intent(out) :: values(:)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(c_papikit_value) :: item
    integer(c_int64_t) :: i, length
    if (failed(c_papikit_set_size(self%handle, length), stat, errmsg)) return
    allocate (values(length))
    do i = 1, length
      if (failed(c_papikit_set_value(self%handle, i - 1, item), stat, errmsg)) return
      call copy_record(item, values(i))
    end do
  end subroutine get_values

  ! Wall time from the start or the latest reset until the stop, or until now.
  recursive subroutine get_elapsed_ns(self, elapsed_ns, stat, errmsg)
    class(papikit_set), intent(in) :: self
    integer(c_int64_t), intent(out) :: elapsed_ns
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call check(c_papikit_set_elapsed_ns(self%handle, elapsed_ns), stat, errmsg)
  end subroutine get_elapsed_ns

  ! The counts as a result, which the caller frees. A running set is read first.
  recursive subroutine get_result(self, result, stat, errmsg)
    class(papikit_set), intent(in) :: self
    type(papikit_result), intent(out) :: result
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(c_ptr) :: made
    if (.not. failed(c_papikit_set_result(self%handle, made), stat, errmsg)) result = owning(made)
  end subroutine get_result
end module papikit_sets
