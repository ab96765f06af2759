! What the conformance scenarios cannot say. The argument names a scene.
program scenes
  use, intrinsic :: iso_c_binding, only: c_null_char
  use, intrinsic :: iso_fortran_env, only: int32, int64
  use papikit
  use support
  implicit none
  character(32) :: scene
  character(300) :: message
  integer :: stat
  type(papikit_set) :: set
  type(papikit_result) :: result

  call touch(1)
  call get_command_argument(1, scene)
  select case (scene)
  case ("names"); call names()
  case ("bad-names"); call bad_names()
  case ("failures"); call failures()
  case ("results"); call results()
  case ("threads"); call threads()
  case ("misspelt"); call set%open("PAGE_FAULTZ")
  case ("errmsg-alone"); call set%start(errmsg=message)
  case ("inside-print"); print *, result%count("PAGE_FAULTS")
  case ("doctor"); call papikit_doctor()
  case default; error stop "no such scene"
  end select
  print "(a)", "done"

contains

  subroutine count_region(begun, ended, pages)
    character(*), intent(in) :: begun, ended
    integer, intent(in) :: pages
    call papikit_region_begin(begun)
    call touch(pages)
    call papikit_region_end(ended)
  end subroutine count_region

  subroutine names()
    character(5000) :: padded
    type(papikit_result), allocatable :: regions(:)
    padded = "page-faults"
    call papikit_regions_configure(padded)
    padded = "solve"
    call count_region(padded, "solve", 100)
    call count_region("solve" // c_null_char, "solve  " // c_null_char // " ", 200)
    call count_region(repeat("x", 1024), repeat("x", 1024) // " ", 400)
    call papikit_region_begin("in")
    call count_region("out/put", "out/put", 800)
    call papikit_region_end("in")
    call papikit_regions_result(result)
    call result%get_regions(regions)
    call expect(size(regions) == 3, "one region for each name")
    call expect_count(result%count("faults ", padded), 300, "padding is no part of a name")
    call expect_count(result%count("faults", repeat("x", 1024)), 400, "the longest name")
    call expect_count(result%count("faults", "in/out/put"), 800, "a slash in a name")
  end subroutine names

  subroutine bad_names()
    type(papikit_note), allocatable :: notes(:)
    type(papikit_result_info) :: info
    integer(int64) :: count
    integer :: i
    call count_region("a" // c_null_char // "b", "a" // c_null_char // "b", 1)
    call count_region(repeat("x", 3000), repeat("x", 3000), 1)
    call count_region("   ", "", 1)
    call papikit_region_end("never begun", stat, message)
    call expect(stat == PAPIKIT_EORDER .and. index(message, "never begun") > 0, "a region's stat")
    call papikit_regions_result(result)
    call result%get_info(info)
    call expect(info%complete == 0, "lost calls make a result incomplete")
    count = result%count("PAGE_FAULTS", "a", stat)
    call expect(stat /= PAPIKIT_OK .and. count == PAPIKIT_NOT_COUNTED, "a name that was cut short")
    call result%get_notes(notes)
    print "(a)", (notes(i)%text, i=1, size(notes))
  end subroutine bad_names

  subroutine failures()
    type(papikit_comparison) :: comparison
    type(papikit_result) :: merged
    integer(int64) :: count, table(2, 2)
    integer :: unit
    message = "untouched"
    call set%open("PAGE_FAULTS,MINOR_FAULTS", stat=stat, errmsg=message)
    call expect(stat == PAPIKIT_OK .and. message == "untouched", "success leaves errmsg alone")
    call set%add("TASK_CLOCK" // c_null_char // "Z", stat, message)
    call expect(stat == PAPIKIT_EINVAL .and. index(message, "NUL") > 0, "a NUL inside")
    table = 7
    call set%start()
    call set%stop(table(:0, 1), stat)
    call expect(stat == PAPIKIT_EBUF, "an empty array is too short")
    call set%reset()
    call touch(100)
    call set%stop(table(1, :))
    call expect_count(table(1, 2), 100, "a strided array")
    call expect(all(table(2, :) == 7), "the rest of a strided array")

    call set%get_result(result)
    count = result%count("PAGE_FAULTS", "nowhere", stat, message)
    call expect(stat == PAPIKIT_EINVAL .and. index(message, "nowhere") > 0, "a missing region")
    open (newunit=unit, file="/dev/null", action="read")
    call result%print(unit, stat)
    call expect(stat == PAPIKIT_EIO, "a unit that cannot be written")
    call result%free()
    call result%free()
    call result%print(stat=stat)
    call expect(stat == PAPIKIT_EINVAL, "a freed result")
    call papikit_compare(result, result, comparison, stat=stat)
    call expect(stat == PAPIKIT_EINVAL, "comparing freed results")
    call papikit_merge([result], PAPIKIT_MERGE_SUM, merged, stat)
    call expect(stat == PAPIKIT_EINVAL, "merging a freed result")
    call comparison%print(stat=stat)
    call expect(stat == PAPIKIT_EINVAL, "a comparison that failed")
    call papikit_sample(idle, result, runs=-1, stat=stat)
    call expect(stat == PAPIKIT_EINVAL, "negative runs")
  end subroutine failures

  subroutine idle()
  end subroutine idle

  subroutine results()
    type(papikit_result) :: parts(2), part
    type(papikit_comparison) :: comparison
    type(papikit_row), allocatable :: rows(:)
    type(papikit_value), allocatable :: values(:)
    character(:), allocatable :: json
    integer(int64) :: elapsed_ns
    call set%open()
    call set%clear()
    call set%add("PAGE_FAULTS,TASK_CLOCK")
    call set%remove(PAPIKIT_TASK_CLOCK)
    call set%start()
    call touch(100)
    call set%stop()
    call set%get_elapsed_ns(elapsed_ns)
    call expect(elapsed_ns > 0, "elapsed time")
    call set%get_result(parts(1))
    call parts(1)%get_text(json, PAPIKIT_FORMAT_JSON)
    call papikit_parse(json // "   ", parts(2))
    call papikit_merge(parts, PAPIKIT_MERGE_SUM, result)
    call result%get_values(values)
    call expect(size(values) == 1, "one event")
    call expect(values(1)%count == 2 * parts(1)%count("PAGE_FAULTS"), "a sum")
    call result%get_region("", part)
    call part%free()
    call result%get_rows(rows)
    call expect(rows(1)%event == "PAGE_FAULTS" .and. rows(1)%value == values(1)%count, "rows")
    call result%save("sum.csv   ")
    call result%print()
    call papikit_compare(parts(1), result, comparison)
    call comparison%save("change.md")
    call comparison%print()
    print "(2a)", "version ", papikit_version()
  end subroutine results

  ! Each thread's strings have a length of their own, so that a shared one would show.
  recursive subroutine one_thread(id)
    integer, intent(in) :: id
    integer(int32), parameter :: events(4) = [PAPIKIT_BR_CN, PAPIKIT_TOT_INS, PAPIKIT_PAGE_FAULTS, &
                                              PAPIKIT_CONTEXT_SWITCHES]
    integer, parameter :: lengths(4) = [5, 7, 11, 16]
    type(papikit_set) :: own
    type(papikit_result) :: counted
    character(300) :: why
    integer :: pass, status
    do pass = 1, 200
      call own%open("nonesuch" // repeat("z", id), stat=status, errmsg=why)
      call expect(index(why, "nonesuch" // repeat("z", id) // '"') > 0, "its own message")
      call expect(len(papikit_event_name(events(id))) == lengths(id), "its own length")
      call own%open("PAGE_FAULTS")
      call count_region(repeat("r", id), repeat("r", id), id)
      call own%start()
      call touch(10 * id)
      call own%stop()
      call own%get_result(counted)
      call expect_count(counted%count("faults"), 10 * id, "its own set")
      call counted%free()
      call own%destroy()
    end do
  end subroutine one_thread

  subroutine threads()
    type(papikit_result), allocatable :: team(:)
    integer :: id
    !$omp parallel do num_threads(4) schedule(static, 1)
    do id = 1, 4
      call one_thread(id)
    end do
    call papikit_regions_result(result)
    call result%get_threads(team)
    call expect(size(team) == 4, "four threads")
    do id = 1, 4
      call expect_count(result%count("faults", repeat("r", id)), 200 * id, "its own region")
    end do
  end subroutine threads
end program scenes
