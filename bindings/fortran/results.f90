! What a set, regions, a sampler or a whole program measured.
module papikit_results
  use papikit_calls
  use papikit_constants
  use papikit_errors
  use papikit_output
  use papikit_records
  use papikit_text
  implicit none
  private
  public :: handle_of, owning, papikit_load, papikit_merge, papikit_parse

  ! What was measured. It is a handle: assignment does not copy the counts, and only `free` frees
  ! them. Regions, threads and intervals are parts of a result, and last until it is freed.
  type, public :: papikit_result
    private
    type(c_ptr) :: handle = c_null_ptr
    logical :: is_whole = .false.
  contains
    procedure :: count => result_count
    procedure :: get_info, get_value, get_statistics, get_region
    procedure :: get_values, get_metrics, get_regions, get_threads, get_hotspots, get_functions
    procedure :: get_lines
    procedure :: get_intervals, get_notes, get_gaps, get_environment, get_rows
    procedure :: get_text, print, save, free
  end type papikit_result

  ! A number in a note, such as "cpu_ns".
  type, public :: papikit_figure
    character(:), allocatable :: name
    integer(c_int64_t) :: value = 0
  end type papikit_figure

  ! Something that is missing or went wrong. The text is for people. Programs go by the kind and the
  ! figures, which a comparison's notes lack.
  type, public :: papikit_note
    character(:), allocatable :: text, kind
    type(papikit_figure), allocatable :: figures(:)
  end type papikit_note

contains

  pure recursive type(papikit_result) function owning(handle)
    type(c_ptr), intent(in) :: handle
    owning = papikit_result(handle, .true.)
  end function owning

  pure recursive type(c_ptr) function handle_of(result)
    type(papikit_result), intent(in) :: result
    handle_of = result%handle
  end function handle_of

  ! Empties the handle. It frees a whole result, and leaves a part to its parent.
  recursive subroutine free(self)
    class(papikit_result), intent(inout) :: self
    if (self%is_whole) call c_papikit_result_free(self%handle)
    self%handle = c_null_ptr
    self%is_whole = .false.
  end subroutine free

  ! Describes the result, or fails.
  recursive logical function unreadable(self, info, stat, errmsg)
    class(papikit_result), intent(in) :: self
    type(c_papikit_result_info), intent(out) :: info
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    unreadable = .true.
    if (c_associated(self%handle)) then
      unreadable = failed(c_papikit_result_describe(self%handle, info), stat, errmsg)
    else
      call fail(PAPIKIT_EINVAL, "the result is empty: it was never filled, or freed", stat, errmsg)
    end if
  end function unreadable

  ! Finds an event's position, or fails.
  recursive logical function lacks(self, event, position, stat, errmsg)
    class(papikit_result), intent(in) :: self
    character(*), intent(in) :: event
    integer(c_int64_t), intent(out) :: position
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(c_papikit_result_info) :: info
    lacks = .true.
    position = 0
    if (refused(event, stat, errmsg)) return
    if (unreadable(self, info, stat, errmsg)) return
    lacks = failed(c_papikit_result_find(self%handle, c_text(event), position), stat, errmsg)
  end function lacks

  ! An event's count, in the whole or in the region at a path such as "solve/sweep". It fails if the
  ! event was not counted.
  recursive integer(c_int64_t) function result_count(self, event, region, stat, errmsg)
    class(papikit_result), intent(in) :: self
    character(*), intent(in) :: event
    character(*), intent(in), optional :: region
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(papikit_result) :: part
    type(papikit_value) :: value
    result_count = PAPIKIT_NOT_COUNTED
    part%handle = self%handle
    if (present(region)) then
      call self%get_region(region, part, stat, errmsg)
      if (has_failed(stat)) return
    end if
    call part%get_value(event, value, stat, errmsg)
    if (has_failed(stat)) return
    result_count = value%count
    if (value%count == PAPIKIT_NOT_COUNTED) &
      call fail(PAPIKIT_ENOSUPP, value%event // " was not counted: " // value%reason, stat, errmsg)
  end function result_count

  ! The name, the calls, the elapsed time, and whether the result is complete.
  recursive subroutine get_info(self, info, stat, errmsg)
    class(papikit_result), intent(in) :: self
    type(papikit_result_info), intent(out) :: info
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(c_papikit_result_info) :: item
    if (.not. unreadable(self, item, stat, errmsg)) call copy_record(item, info)
  end subroutine get_info

  ! One event's count, with its source, domain and quality.
  recursive subroutine get_value(self, event, value, stat, errmsg)
    class(papikit_result), intent(in) :: self
    character(*), intent(in) :: event
    type(papikit_value), intent(out) :: value
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(c_papikit_value) :: item
    integer(c_int64_t) :: position
    if (lacks(self, event, position, stat, errmsg)) return
    if (failed(c_papikit_result_value(self%handle, position, item), stat, errmsg)) return
    call copy_record(item, value)
  end subroutine get_value

  ! The spread of an event's count over the runs. `samples` gets each run's count.
  recursive subroutine get_statistics(self, event, statistics, samples, stat, errmsg)
    class(papikit_result), intent(in) :: self
    character(*), intent(in) :: event
    type(papikit_statistics), intent(out) :: statistics
    integer(c_int64_t), allocatable, intent(out), optional :: samples(:)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(c_papikit_statistics) :: item
    integer(c_int64_t) :: position
    if (lacks(self, event, position, stat, errmsg)) return
    if (failed(c_papikit_result_statistics(self%handle, position, item), stat, errmsg)) return
    call copy_record(item, statistics)
    if (.not. present(samples)) return
    allocate (samples(item%runs))
    call check(c_papikit_result_samples(self%handle, position, samples, item%runs), stat, errmsg)
  end subroutine get_statistics

  ! The region at a path such as "solve/sweep". A blank path is the result itself.
  recursive subroutine get_region(self, path, region, stat, errmsg)
    class(papikit_result), intent(in) :: self
    character(*), intent(in) :: path
    type(papikit_result), intent(out) :: region
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(c_papikit_result_info) :: info
    if (unreadable(self, info, stat, errmsg)) return
    region%handle = self%handle
    if (used_length(path) > 0) region%handle = region_at(self%handle, path(:used_length(path)))
    if (.not. c_associated(region%handle)) &
      call fail(PAPIKIT_EINVAL, 'the result has no region "' // trim(path) // '"', stat, errmsg)
  end subroutine get_region

  ! Null if there is none. A name may hold a slash itself, so the path is matched and not split.
  recursive type(c_ptr) function region_at(parent, path) result(found)
    type(c_ptr), intent(in) :: parent
    character(*), intent(in) :: path
    type(c_papikit_result_info) :: outer, inner
    type(c_ptr) :: child
    type(string) :: name
    integer(c_int64_t) :: i
    found = c_null_ptr
    call check(c_papikit_result_describe(parent, outer))
    do i = 0, outer%regions - 1
      call check(c_papikit_result_region(parent, i, child))
      call check(c_papikit_result_describe(child, inner))
      call copy_text(inner%name, name%text)
      if (name%text == path) found = child
      if (index(path, name%text // "/") == 1) found = region_at(child, path(len(name%text) + 2:))
      if (c_associated(found)) return
    end do
  end function region_at

  ! Every event's value, in the order asked for.
  recursive subroutine get_values(self, values, stat, errmsg)
    class(papikit_result), intent(in) :: self
    type(papikit_value), allocatable, intent(out) :: values(:)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(c_papikit_result_info) :: info
    type(c_papikit_value) :: item
    integer(c_int64_t) :: i
    if (unreadable(self, info, stat, errmsg)) return
    allocate (values(info%values))
    do i = 1, info%values
      if (failed(c_papikit_result_value(self%handle, i - 1, item), stat, errmsg)) return
      call copy_record(item, values(i))
    end do
  end subroutine get_values

  ! The figures derived from the counts, such as instructions per cycle.
  recursive subroutine get_metrics(self, metrics, stat, errmsg)
    class(papikit_result), intent(in) :: self
    type(papikit_metric), allocatable, intent(out) :: metrics(:)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(c_papikit_result_info) :: info
    type(c_papikit_metric) :: item
    integer(c_int64_t) :: i
    if (unreadable(self, info, stat, errmsg)) return
    allocate (metrics(info%metrics))
    do i = 1, info%metrics
      if (failed(c_papikit_result_metric(self%handle, i - 1, item), stat, errmsg)) return
      call copy_record(item, metrics(i))
    end do
  end subroutine get_metrics

  ! The regions directly inside this result.
  recursive subroutine get_regions(self, regions, stat, errmsg)
    class(papikit_result), intent(in) :: self
    type(papikit_result), allocatable, intent(out) :: regions(:)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(c_papikit_result_info) :: info
    type(c_ptr) :: part
    integer(c_int64_t) :: i
    if (unreadable(self, info, stat, errmsg)) return
    allocate (regions(info%regions))
    do i = 1, info%regions
      if (failed(c_papikit_result_region(self%handle, i - 1, part), stat, errmsg)) return
      regions(i)%handle = part
    end do
  end subroutine get_regions

  ! Each thread's own counts and regions.
  recursive subroutine get_threads(self, threads, stat, errmsg)
    class(papikit_result), intent(in) :: self
    type(papikit_result), allocatable, intent(out) :: threads(:)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(c_papikit_result_info) :: info
    type(c_ptr) :: part
    integer(c_int64_t) :: i
    if (unreadable(self, info, stat, errmsg)) return
    allocate (threads(info%threads))
    do i = 1, info%threads
      if (failed(c_papikit_result_thread(self%handle, i - 1, part), stat, errmsg)) return
      threads(i)%handle = part
    end do
  end subroutine get_threads

  ! The counts over time of `papikit stat --interval`.
  recursive subroutine get_intervals(self, intervals, stat, errmsg)
    class(papikit_result), intent(in) :: self
    type(papikit_result), allocatable, intent(out) :: intervals(:)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(c_papikit_result_info) :: info
    type(c_ptr) :: part
    integer(c_int64_t) :: i
    if (unreadable(self, info, stat, errmsg)) return
    allocate (intervals(info%intervals))
    do i = 1, info%intervals
      if (failed(c_papikit_result_interval(self%handle, i - 1, part), stat, errmsg)) return
      intervals(i)%handle = part
    end do
  end subroutine get_intervals

  ! A profile's samples by native symbol, hottest first.
  recursive subroutine get_hotspots(self, hotspots, stat, errmsg)
    class(papikit_result), intent(in) :: self
    type(papikit_hotspot), allocatable, intent(out) :: hotspots(:)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(c_papikit_result_info) :: info
    type(c_papikit_hotspot) :: item
    integer(c_int64_t) :: i
    if (unreadable(self, info, stat, errmsg)) return
    allocate (hotspots(info%hotspots))
    do i = 1, info%hotspots
      if (failed(c_papikit_result_hotspot(self%handle, i - 1, item), stat, errmsg)) return
      call copy_record(item, hotspots(i))
    end do
  end subroutine get_hotspots

  ! A profile's functions, hottest first.
  recursive subroutine get_functions(self, functions, stat, errmsg)
    class(papikit_result), intent(in) :: self
    type(papikit_function), allocatable, intent(out) :: functions(:)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(c_papikit_result_info) :: info
    type(c_papikit_function) :: item
    integer(c_int64_t) :: i
    if (unreadable(self, info, stat, errmsg)) return
    allocate (functions(info%functions))
    do i = 1, info%functions
      if (failed(c_papikit_result_function(self%handle, i - 1, item), stat, errmsg)) return
      call copy_record(item, functions(i))
    end do
  end subroutine get_functions

  ! A profile's source lines, hottest first.
  recursive subroutine get_lines(self, lines, stat, errmsg)
    class(papikit_result), intent(in) :: self
    type(papikit_line), allocatable, intent(out) :: lines(:)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(c_papikit_result_info) :: info
    type(c_papikit_line) :: item
    integer(c_int64_t) :: i
    if (unreadable(self, info, stat, errmsg)) return
    allocate (lines(info%lines))
    do i = 1, info%lines
      if (failed(c_papikit_result_line(self%handle, i - 1, item), stat, errmsg)) return
      call copy_record(item, lines(i))
    end do
  end subroutine get_lines

  ! A note on each thing that is missing or went wrong.
  recursive subroutine get_notes(self, notes, stat, errmsg)
    class(papikit_result), intent(in) :: self
    type(papikit_note), allocatable, intent(out) :: notes(:)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(c_papikit_result_info) :: info
    type(c_ptr) :: note
    integer(c_int64_t) :: i
    if (unreadable(self, info, stat, errmsg)) return
    allocate (notes(info%notes))
    do i = 1, info%notes
      if (failed(c_papikit_result_note(self%handle, i - 1, note), stat, errmsg)) return
      call copy_text(note, notes(i)%text)
      if (failed(c_papikit_result_note_kind(self%handle, i - 1, note), stat, errmsg)) return
      call copy_text(note, notes(i)%kind)
      if (failed(copy_figures(self%handle, i - 1, notes(i)%figures), stat, errmsg)) return
    end do
  end subroutine get_notes

  recursive integer(c_int32_t) function copy_figures(handle, note, figures) result(status)
    type(c_ptr), intent(in) :: handle
    integer(c_int64_t), intent(in) :: note
    type(papikit_figure), allocatable, intent(out) :: figures(:)
    type(c_ptr) :: name
    integer(c_int64_t) :: i, length
    length = 0
    do
      status = c_papikit_result_note_figure_name(handle, note, length, name)
      if (status /= PAPIKIT_OK) return
      if (c_strlen(name) == 0) exit
      length = length + 1
    end do
    allocate (figures(length))
    do i = 1, length
      status = c_papikit_result_note_figure_name(handle, note, i - 1, name)
      if (status /= PAPIKIT_OK) return
      call copy_text(name, figures(i)%name)
      status = c_papikit_result_note_figure(handle, note, figures(i)%name // c_null_char, &
                                            figures(i)%value)
      if (status /= PAPIKIT_OK) return
    end do
  end function copy_figures

  ! What should have been counted, and was not.
  recursive subroutine get_gaps(self, gaps, stat, errmsg)
    class(papikit_result), intent(in) :: self
    type(papikit_gap), allocatable, intent(out) :: gaps(:)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(c_papikit_result_info) :: info
    type(c_papikit_gap) :: item
    integer(c_int64_t) :: i
    if (unreadable(self, info, stat, errmsg)) return
    allocate (gaps(info%gaps))
    do i = 1, info%gaps
      if (failed(c_papikit_result_gap(self%handle, i - 1, item), stat, errmsg)) return
      call copy_record(item, gaps(i))
    end do
  end subroutine get_gaps

  ! The facts about where the result was measured.
  recursive subroutine get_environment(self, settings, stat, errmsg)
    class(papikit_result), intent(in) :: self
    type(papikit_setting), allocatable, intent(out) :: settings(:)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(c_papikit_result_info) :: info
    type(c_papikit_setting) :: item
    integer(c_int64_t) :: i
    if (unreadable(self, info, stat, errmsg)) return
    allocate (settings(info%environment))
    do i = 1, info%environment
      if (failed(c_papikit_result_environment(self%handle, i - 1, item), stat, errmsg)) return
      call copy_record(item, settings(i))
    end do
  end subroutine get_environment

  ! The rows of CSV: one for each event of the totals, and of each region, rank and thread.
  recursive subroutine get_rows(self, rows, stat, errmsg)
    class(papikit_result), intent(in) :: self
    type(papikit_row), allocatable, intent(out) :: rows(:)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(c_papikit_result_info) :: info
    type(c_papikit_row) :: item
    type(c_ptr) :: reader
    integer(c_int64_t) :: i, length
    if (unreadable(self, info, stat, errmsg)) return
    if (failed(c_papikit_result_rows(self%handle, reader, length), stat, errmsg)) return
    allocate (rows(length))
    do i = 1, length
      if (failed(c_papikit_rows_next(reader, item), stat, errmsg)) exit
      call copy_record(item, rows(i))
    end do
    call c_papikit_rows_free(reader)
  end subroutine get_rows

  ! The result as a table, or in another format such as PAPIKIT_FORMAT_JSON.
  recursive subroutine get_text(self, text, format, stat, errmsg)
    class(papikit_result), intent(in) :: self
    character(:), allocatable, intent(out) :: text
    integer(c_int32_t), intent(in), optional :: format
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(c_papikit_result_info) :: info
    type(string) :: buffer
    integer(c_int32_t) :: status
    integer(c_int64_t) :: length
    if (unreadable(self, info, stat, errmsg)) return
    length = 0
    do
      call make_room(buffer%text, length)
      status = c_papikit_result_format(self%handle, or_text(format), 0_c_int32_t, buffer%text, &
                                      len(buffer%text, c_int64_t), length)
      if (status /= PAPIKIT_EBUF) exit
    end do
    if (.not. failed(status, stat, errmsg)) text = buffer%text(:length)
  end subroutine get_text

  ! Prints the table to standard output, or to `unit`.
  recursive subroutine print(self, unit, stat, errmsg)
    class(papikit_result), intent(in) :: self
    integer, intent(in), optional :: unit
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(string) :: report
    call self%get_text(report%text, stat=stat, errmsg=errmsg)
    if (has_failed(stat)) return
    call write_lines(report%text, unit, stat, errmsg)
  end subroutine print

  ! Saves the result in the format that the path's suffix asks for, or else as JSON.
  recursive subroutine save(self, path, stat, errmsg)
    class(papikit_result), intent(in) :: self
    character(*), intent(in) :: path
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(c_papikit_result_info) :: info
    integer(c_int32_t) :: format
    if (refused(path, stat, errmsg)) return
    if (unreadable(self, info, stat, errmsg)) return
    format = c_papikit_format_for(c_text(path))
    call check(c_papikit_result_save(self%handle, format, c_text(path)), stat, errmsg)
  end subroutine save

  ! Reads a saved result, a journal of regions, or a folder of either.
  recursive subroutine papikit_load(path, result, stat, errmsg)
    character(*), intent(in) :: path
    type(papikit_result), intent(out) :: result
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(c_ptr) :: made
    if (refused(path, stat, errmsg)) return
    if (.not. failed(c_papikit_result_load(c_text(path), made), stat, errmsg)) result = owning(made)
  end subroutine papikit_load

  ! Reads a result from its JSON text.
  recursive subroutine papikit_parse(json, result, stat, errmsg)
    character(*), intent(in) :: json
    type(papikit_result), intent(out) :: result
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(c_ptr) :: made
    if (failed(c_papikit_result_parse(json, len_trim(json, c_int64_t), made), stat, errmsg)) return
    result = owning(made)
  end subroutine papikit_parse

  ! Makes one result of several. `how` is PAPIKIT_MERGE_SUM, PAPIKIT_MERGE_RANKS or
  ! PAPIKIT_MERGE_RUNS.
  recursive subroutine papikit_merge(results, how, merged, stat, errmsg)
    type(papikit_result), intent(in) :: results(:)
    integer(c_int32_t), intent(in) :: how
    type(papikit_result), intent(out) :: merged
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(c_papikit_result_info) :: info
    type(c_ptr) :: handles(size(results)), made
    integer(c_int64_t) :: i, length
    length = size(results)
    do i = 1, length
      if (unreadable(results(i), info, stat, errmsg)) return
      handles(i) = results(i)%handle
    end do
    if (failed(c_papikit_result_merge(handles, length, how, made), stat, errmsg)) return
    merged = owning(made)
  end subroutine papikit_merge
end module papikit_results
