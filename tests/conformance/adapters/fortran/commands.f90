! Each command, through the public module. Words reach it blank-padded, as Fortran's strings are.
module commands
  use, intrinsic :: iso_fortran_env, only: int32, int64, real64
  use papikit
  use replies
  use system
  implicit none
  private
  public :: answer

  procedure(workload), pointer, public :: run_workload => null()
  type(papikit_options) :: options
  character(32) :: names(64) = "", job_name, wanted
  type(papikit_set) :: sets(size(names))
  type(papikit_result) :: results(size(names))
  integer(int64) :: job_amount, calls_so_far
  integer(int32) :: found
  integer :: stat
  character(2048) :: message

contains

  subroutine answer(words)
    character(word_length), intent(in) :: words(:)
    integer :: start
    start = said
    stat = PAPIKIT_OK
    call say("ok")
    call general_command(words)
    if (stat == PAPIKIT_OK) return
    call take_back(start)
    call say("error")
    call say(papikit_status_name(stat))
    call say(message)
  end subroutine answer

  integer function slot(name)
    character(*), intent(in) :: name
    slot = findloc(names == name .or. names == "", .true., 1)
    names(slot) = name
  end function slot

  subroutine choose_job(words)
    character(*), intent(in) :: words(:)
    job_name = words(1)
    job_name(len_trim(job_name) + 1:) = c_null_char
    job_amount = number(words(2))
  end subroutine choose_job

  ! Fortran has no collector, so it plays one.
  subroutine job()
    if (job_name(:7) == "collect") then
      call papikit_gc_begin()
      calls_so_far = run_workload("spin" // c_null_char, 1000 * job_amount)
      call papikit_gc_end()
    else
      calls_so_far = run_workload(job_name, job_amount)
    end if
  end subroutine job

  subroutine each_event(visit)
    procedure(say_constant) :: visit
    include "events.inc"
  end subroutine each_event

  subroutine each_status(visit)
    procedure(say_constant) :: visit
    include "statuses.inc"
  end subroutine each_status

  subroutine say_constant(name, value)
    character(*), intent(in) :: name
    integer(int32), intent(in) :: value
    character(64) :: text
    write (text, "(a, '=', i0)") name, value
    call say(text)
  end subroutine say_constant

  subroutine find_wanted(name, value)
    character(*), intent(in) :: name
    integer(int32), intent(in) :: value
    if (name == wanted) found = value
  end subroutine find_wanted

  subroutine choose_options(scope, domain, flags)
    character(*), intent(in) :: scope, domain, flags
    integer(int32) :: i
    options = papikit_options()
    do i = PAPIKIT_SCOPE_THREAD, PAPIKIT_SCOPE_COMMAND
      if (papikit_scope_name(i) == scope) options%scope = i
    end do
    do i = PAPIKIT_DOMAIN_USER, PAPIKIT_DOMAIN_ALL
      if (papikit_domain_name(i) == domain) options%domain = i
    end do
    options%flags = iany( &
      [PAPIKIT_SKIP_UNAVAILABLE, PAPIKIT_MULTIPLEX, PAPIKIT_SPLIT_GC, PAPIKIT_DESCENDANTS], &
      [index(flags, "skip"), index(flags, "multi"), index(flags, "gc"), index(flags, "desc")] > 0)
  end subroutine choose_options

  subroutine general_command(words)
    character(word_length), intent(in) :: words(:)
    type(papikit_event_info) :: event
    type(papikit_machine_info) :: machine
    integer(int64) :: wall, cpu
    select case (words(1))
    case ("work")
      call choose_job(words(2:))
      call job()
      call say_count(calls_so_far)
    case ("options"); call choose_options(words(2), words(3), words(4))
    case ("events"); call each_event(say_constant)
    case ("statuses"); call each_status(say_constant)
    case ("describe")
      call papikit_event_describe(words(2), event, options, stat, message)
      if (stat /= PAPIKIT_OK) return
      call say(event%name)
      call say(papikit_status_name(event%status))
    case ("machine")
      call papikit_machine_describe(machine, stat, message)
      call say_count(int([machine%hardware_counters, machine%cpus], int64))
    case ("timers")
      call choose_job(words(2:))
      wall = papikit_real_ns()
      cpu = papikit_thread_cpu_ns()
      call job()
      cpu = papikit_thread_cpu_ns() - cpu
      call say_count([papikit_real_ns() - wall, cpu])
    case ("regions-configure"); call papikit_regions_configure(words(2), options, stat, message)
    case ("region-begin"); call papikit_region_begin(words(2))
    case ("region-end"); call papikit_region_end(words(2))
    case ("region")
      call choose_job(words(3:))
      call papikit_region_begin(words(2))
      call job()
      call papikit_region_end(words(2))
    case default; call set_command(words, sets(slot(words(2))))
    end select
  end subroutine general_command

  subroutine set_command(words, set)
    character(word_length), intent(in) :: words(:)
    type(papikit_set), intent(inout) :: set
    type(papikit_value), allocatable :: values(:)
    integer(int64) :: counts(16)
    integer :: i
    select case (words(1))
    case ("create"); call set%create(options, stat, message)
    case ("open"); call set%open(words(3), options, stat, message)
    case ("destroy"); call set%destroy(stat, message)
    case ("add")
      wanted = trim(words(3))
      call each_event(find_wanted)
      call set%add(found, stat, message)
    case ("add-named"); call set%add(words(3), stat, message)
    case ("remove"); call set%remove(words(3), stat, message)
    case ("clear"); call set%clear(stat, message)
    case ("start"); call set%start(stat, message)
    case ("reset"); call set%reset(stat, message)
    case ("read", "accum"); call read_into_buffer(words(1), set, words(3), int(number(words(4))))
    case ("stop")
      call set%stop(counts, stat, message)
      if (stat == PAPIKIT_OK) call say_count(counts(:set%size()))
    case ("list")
      call set%get_values(values)
      do i = 1, size(values)
        call say(values(i)%event)
      end do
    case ("origin")
      call set%get_values(values)
      call say_origin(values(number(words(3)) + 1))
    case default; call measuring_command(words, results(slot(words(2))))
    end select
  end subroutine set_command

  subroutine read_into_buffer(command, set, kind, length)
    character(*), intent(in) :: command, kind
    type(papikit_set), intent(in) :: set
    integer, intent(in) :: length
    integer(int64) :: integers(8)
    real(real64) :: reals(8)
    integers = 7
    reals = 7
    if (kind == "f64") then
      if (command == "read") call set%read(reals(:length), stat, message)
      if (command == "accum") call set%accum(reals(:length), stat, message)
      call say_real(reals(:length), 0)
    else
      if (command == "read") call set%read(integers(:length), stat, message)
      if (command == "accum") call set%accum(integers(:length), stat, message)
      call say_count(integers(:length))
    end if
  end subroutine read_into_buffer

  subroutine say_origin(value)
    type(papikit_value), intent(in) :: value
    call say(papikit_source_name(value%source))
    call say(papikit_domain_name(value%domain))
    call say(papikit_quality_name(value%quality))
  end subroutine say_origin

  subroutine measuring_command(words, result)
    character(word_length), intent(in) :: words(:)
    type(papikit_result), intent(inout) :: result
    type(papikit_set) :: set
    type(papikit_result) :: parts(2)
    integer(int32) :: scope, how
    select case (words(1))
    case ("scope")
      call choose_job(words(4:))
      call set%open(words(3), options, stat, message)
      if (stat /= PAPIKIT_OK) return
      call set%start()
      call job()
      call set%stop()
      call set%get_result(result)
      call set%destroy()
    case ("profile")
      call choose_job(words(5:))
      call papikit_profile(job, result, words(3), options, int(number(words(4))), stat, message)
    case ("sample")
      call choose_job(words(7:))
      call papikit_sample(job, result, words(3), options, warmup=int(number(words(4))), &
                          runs=int(number(words(5))), budget_ns=1000000 * number(words(6)), &
                          stat=stat, errmsg=message)
    case ("settled")
      call choose_job(words(5:))
      call papikit_sample(job, result, words(3), options, int(number(words(4))), settle=.true., &
                          stat=stat, errmsg=message)
    case ("merge")
      how = merge(PAPIKIT_MERGE_SUM, PAPIKIT_MERGE_RUNS, words(3) == "sum")
      if (words(3) == "ranks") how = PAPIKIT_MERGE_RANKS
      parts(1) = results(slot(words(4)))
      parts(2) = results(slot(words(5)))
      call papikit_merge(parts, how, result, stat, message)
    case ("hotspots", "process-hotspots")
      call choose_job(words(5:))
      scope = merge(PAPIKIT_SCOPE_DEFAULT, PAPIKIT_SCOPE_PROCESS, words(1) == "hotspots")
      call papikit_hotspots_start(words(3), int(number(words(4))), scope, stat, message)
      if (stat /= PAPIKIT_OK) return
      call job()
      call papikit_hotspots_stop(result, stat, message)
    case ("regions"); call papikit_regions_result(result, words(3) == "1", stat, message)
    case ("load"); call papikit_load(words(3), result, stat, message)
    case ("compare", "compare-text", "gate"); call compare(words, result)
    case default; call result_command(words, result)
    end select
  end subroutine measuring_command

  subroutine say_notes(notes)
    type(papikit_note), intent(in) :: notes(:)
    character(:), allocatable :: joined
    integer :: i
    joined = ""
    do i = 1, size(notes)
      joined = joined // c_new_line // notes(i)%text
    end do
    call say(joined(2:))
  end subroutine say_notes

  subroutine compare(words, before)
    character(word_length), intent(in) :: words(:)
    type(papikit_result), intent(in) :: before
    type(papikit_comparison) :: comparison
    type(papikit_comparison_info) :: info
    type(papikit_change), allocatable :: changes(:)
    type(papikit_note), allocatable :: notes(:)
    character(:), allocatable :: text
    call papikit_compare(before, results(slot(words(3))), comparison, fail_over=words(4), &
                         flags=merge(PAPIKIT_COMPARE_WITHOUT_GC, 0, words(5) == "without-gc"), &
                         stat=stat, errmsg=message)
    if (stat /= PAPIKIT_OK) return
    call comparison%get_info(info)
    call comparison%get_changes(changes)
    select case (words(1))
    case ("compare")
      call say_count(info%failures)
      call say_real(changes%percent, 1)
    case ("gate")
      call say_count([info%failures, info%inconclusive])
      call say_real(changes(1)%percent, 1)
      call comparison%get_notes(notes)
      call say_notes(notes)
    case default
      call comparison%get_text(text)
      call say(text)
    end select
    call comparison%free()
  end subroutine compare

  subroutine result_command(words, result)
    character(word_length), intent(in) :: words(:)
    type(papikit_result), intent(in) :: result
    type(papikit_result) :: region
    type(papikit_result_info) :: info
    type(papikit_value) :: value
    type(papikit_statistics) :: statistics
    integer(int64), allocatable :: samples(:)
    character(:), allocatable :: text
    select case (words(1))
    case ("value")
      call result%get_region(words(3), region)
      call region%get_value(words(4), value, stat, message)
      if (stat /= PAPIKIT_OK) return
      call say_count([value%count, value%self, value%gc])
      call say_origin(value)
    case ("calls")
      call result%get_region(words(3), region)
      call region%get_info(info)
      call say_count([info%calls, info%discarded])
    case ("shape")
      call result%get_info(info)
      call say(papikit_scope_name(info%scope))
      call say_count([info%values, info%regions, info%threads])
    case ("statistics")
      call result%get_statistics(words(3), statistics, samples)
      call say_count([statistics%runs, statistics%min])
      call say_real(statistics%median, 0)
      call say_count([statistics%max, samples])
    case ("format")
      if (words(3) == "text") call result%get_text(text)
      if (words(3) == "json") call result%get_text(text, PAPIKIT_FORMAT_JSON)
      if (words(3) == "csv") call result%get_text(text, PAPIKIT_FORMAT_CSV)
      call say(text)
    case ("save"); call result%save(words(3), stat, message)
    case default; call list_command(words, result)
    end select
  end subroutine result_command

  subroutine say_line(item)
    type(papikit_line), intent(in) :: item
    call say(item%file)
    call say_count(item%line)
    call say(item%function)
    call say(item%event)
    call say_count(item%count)
  end subroutine say_line

  subroutine say_function(item)
    type(papikit_function), intent(in) :: item
    call say(item%name)
    call say(item%module)
    call say(item%file)
    call say_count(merge(PAPIKIT_NOT_COUNTED, item%line, item%line < 0))
    call say_count(merge(PAPIKIT_NOT_COUNTED, item%calls, item%calls < 0))
    call say_count([item%self_count, item%count])
    call say(item%event)
    call say(papikit_quality_name(item%quality))
  end subroutine say_function

  subroutine say_typed_note(note)
    type(papikit_note), intent(in) :: note
    character(64) :: text
    integer :: i
    call say(note%kind)
    call say(note%text)
    do i = 1, size(note%figures)
      write (text, "(a, '=', i0)") note%figures(i)%name, note%figures(i)%value
      call say(text)
    end do
  end subroutine say_typed_note

  impure elemental subroutine say_row(row)
    type(papikit_row), intent(in) :: row
    call say_count([row%rank, row%tid])
    call say(row%region)
    call say_count(row%calls)
    call say(row%event)
    call say_count([row%value, row%self])
    call say(papikit_quality_name(row%quality))
  end subroutine say_row

  subroutine list_command(words, result)
    character(word_length), intent(in) :: words(:)
    type(papikit_result), intent(in) :: result
    type(papikit_result_info) :: info
    type(papikit_result), allocatable :: intervals(:)
    type(papikit_metric), allocatable :: metrics(:)
    type(papikit_hotspot), allocatable :: hotspots(:)
    type(papikit_function), allocatable :: functions(:)
    type(papikit_line), allocatable :: lines(:)
    type(papikit_gap), allocatable :: gaps(:)
    type(papikit_setting), allocatable :: settings(:)
    type(papikit_note), allocatable :: notes(:)
    type(papikit_row), allocatable :: rows(:)
    integer :: i, at
    select case (words(1))
    case ("metric")
      call result%get_metrics(metrics)
      at = findloc([(metrics(i)%name == words(3), i=1, size(metrics))], .true., 1)
      if (at == 0) call say("none")
      if (at > 0) call say_real(metrics(at)%value, 3)
    case ("environment")
      call result%get_environment(settings)
      at = findloc([(settings(i)%name == words(3), i=1, size(settings))], .true., 1)
      if (at == 0) call say("none")
      if (at > 0) call say(settings(at)%value)
    case ("intervals")
      call result%get_intervals(intervals)
      do i = 1, size(intervals)
        call intervals(i)%get_info(info)
        call say_count([info%end_ns, intervals(i)%count(words(3))])
      end do
    case ("hotspot")
      call result%get_hotspots(hotspots)
      at = int(number(words(3))) + 1
      call say(hotspots(at)%function)
      call say_real(100 * hotspots(at)%share, 0)
    case ("function")
      call result%get_functions(functions)
      call say_function(functions(number(words(3)) + 1))
    case ("line")
      call result%get_lines(lines)
      call say_line(lines(number(words(3)) + 1))
    case ("complete")
      call result%get_info(info)
      call result%get_gaps(gaps)
      call say_count(info%complete)
      do i = 1, size(gaps)
        call say(gaps(i)%what)
        call say(gaps(i)%where)
        call say_count(gaps(i)%count)
      end do
    case ("notes")
      call result%get_notes(notes)
      call say_notes(notes)
    case ("note")
      call result%get_notes(notes)
      call say_typed_note(notes(number(words(3)) + 1))
    case ("rows")
      call result%get_rows(rows)
      call say_row(rows)
    case default; error stop "unknown command " // trim(words(1))
    end select
  end subroutine list_command
end module commands
