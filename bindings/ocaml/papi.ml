module Options = Papi_options
module Value = Papi_value
module Report = Papi_report
module Comparison = Papi_comparison
module Baseline = Papi_baseline
module Region_call = Papi_tasks.Region_call

include Papi_tables
include Papi_errors
include Papi_sets
include Papi_measure
include Papi_machine

external version : unit -> string = "papikit_ml_version"
external stay_loaded : unit -> unit = "papikit_ml_stay_loaded"

let papikit_version = version ()
let () = stay_loaded ()
