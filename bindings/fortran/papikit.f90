! The public names. docs/guides/fortran.md is the guide, and papikit.h has each function's rules.
module papikit
  use papikit_constants
  use papikit_records
  use papikit_structs, only: papikit_options
  use papikit_sets, only: papikit_set
  use papikit_regions, only: papikit_region_begin, papikit_region_end, papikit_regions_configure, &
                             papikit_regions_result
  use papikit_results, only: papikit_result, papikit_note, papikit_figure, papikit_load, &
                             papikit_merge, papikit_parse
  use papikit_measuring, only: papikit_profile, papikit_sample, papikit_hotspots_start, &
                               papikit_hotspots_stop
  use papikit_comparisons, only: papikit_comparison, papikit_compare
  use papikit_baselines, only: papikit_check
  use papikit_machine
  use papikit_calls, only: papikit_real_ns => c_papikit_real_ns, &
                           papikit_thread_cpu_ns => c_papikit_thread_cpu_ns, &
                           papikit_process_cpu_ns => c_papikit_process_cpu_ns
  implicit none
  private :: copy_record
end module papikit
