! What counts on this machine, and the names of the constants.
module papikit_machine
  use papikit_calls
  use papikit_constants
  use papikit_errors
  use papikit_output
  use papikit_records
  use papikit_text
  implicit none
  private
  public :: papikit_doctor, papikit_event_describe, papikit_machine_describe, papikit_version
  public :: papikit_domain_name, papikit_event_name, papikit_quality_name, papikit_scope_name
  public :: papikit_simulate, papikit_source_name, papikit_status_name

contains

  ! Starts the program again under the simulator, unless instructions and cycles count here. Call it
  ! first, since whatever comes before it runs twice.
  recursive subroutine papikit_simulate(stat, errmsg)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call check(c_papikit_simulate(), stat, errmsg)
  end subroutine papikit_simulate

  ! Tries an event. One that exists succeeds even if it cannot count here: info%status then says
  ! why.
  recursive subroutine papikit_event_describe(event, info, options, stat, errmsg)
    character(*), intent(in) :: event
    type(papikit_event_info), intent(out) :: info
    type(papikit_options), intent(in), optional :: options
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(c_papikit_event_info) :: item
    if (refused(event, stat, errmsg)) return
    if (failed(c_papikit_event_describe(c_text(event), options, item), stat, errmsg)) return
    call copy_record(item, info)
  end subroutine papikit_event_describe

  ! Describes the processor, and what it lets this process count.
  recursive subroutine papikit_machine_describe(info, stat, errmsg)
    type(papikit_machine_info), intent(out) :: info
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(c_papikit_machine_info) :: item
    if (.not. failed(c_papikit_machine_describe(item), stat, errmsg)) call copy_record(item, info)
  end subroutine papikit_machine_describe

  ! Prints what this machine can count, and why, to standard output or to `unit`.
  recursive subroutine papikit_doctor(unit, stat, errmsg)
    integer, intent(in), optional :: unit
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(string) :: buffer
    integer(c_int32_t) :: status
    integer(c_int64_t) :: length
    length = 0
    do
      call make_room(buffer%text, length)
      status = c_papikit_doctor(PAPIKIT_FORMAT_TEXT, buffer%text, len(buffer%text, c_int64_t), &
                                length)
      if (status /= PAPIKIT_EBUF) exit
    end do
    if (failed(status, stat, errmsg)) return
    call write_lines(buffer%text(:length), unit, stat, errmsg)
  end subroutine papikit_doctor

  ! The release of the C library that is loaded.
  recursive function papikit_version() result(text)
    character(c_strlen(c_papikit_version())) :: text
    call fill_text(c_papikit_version(), text)
  end function papikit_version

  ! "TOT_INS" for PAPIKIT_TOT_INS.
  recursive function papikit_event_name(event) result(text)
    integer(c_int32_t), intent(in) :: event
    character(c_strlen(c_papikit_event_name(event))) :: text
    call fill_text(c_papikit_event_name(event), text)
  end function papikit_event_name

  ! "ENOEVNT" for PAPIKIT_ENOEVNT.
  recursive function papikit_status_name(status) result(text)
    integer(c_int32_t), intent(in) :: status
    character(c_strlen(c_papikit_status_name(status))) :: text
    call fill_text(c_papikit_status_name(status), text)
  end function papikit_status_name

  ! "perf" for PAPIKIT_SOURCE_PERF.
  recursive function papikit_source_name(source) result(text)
    integer(c_int32_t), intent(in) :: source
    character(c_strlen(c_papikit_source_name(source))) :: text
    call fill_text(c_papikit_source_name(source), text)
  end function papikit_source_name

  ! "user" for PAPIKIT_DOMAIN_USER.
  recursive function papikit_domain_name(domain) result(text)
    integer(c_int32_t), intent(in) :: domain
    character(c_strlen(c_papikit_domain_name(domain))) :: text
    call fill_text(c_papikit_domain_name(domain), text)
  end function papikit_domain_name

  ! "exact" for PAPIKIT_QUALITY_EXACT.
  recursive function papikit_quality_name(quality) result(text)
    integer(c_int32_t), intent(in) :: quality
    character(c_strlen(c_papikit_quality_name(quality))) :: text
    call fill_text(c_papikit_quality_name(quality), text)
  end function papikit_quality_name

  ! "thread" for PAPIKIT_SCOPE_THREAD.
  recursive function papikit_scope_name(scope) result(text)
    integer(c_int32_t), intent(in) :: scope
    character(c_strlen(c_papikit_scope_name(scope))) :: text
    call fill_text(c_papikit_scope_name(scope), text)
  end function papikit_scope_name
end module papikit_machine
