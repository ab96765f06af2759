(* Initialisation, presets and event sets. *)

open Papi_tables

type eventset

external init : unit -> unit = "papikit_ml_init"
external shutdown : unit -> unit = "papikit_ml_shutdown"
external release : unit -> unit = "papikit_ml_release"
external hw_counters : unit -> int = "papikit_ml_hw_counters"
external name : event -> string = "papikit_ml_name"
external description : event -> string = "papikit_ml_description"
external query : event -> bool = "papikit_ml_query"

let pp_event ppf event =
  Format.fprintf ppf "@[%s:@ %s@]" (name event) (description event)

external create_empty : string -> Papi_options.t option -> eventset
  = "papikit_ml_create"

external create_filled : Papi_options.t option -> string -> eventset
  = "papikit_ml_create_named"

let create () = create_empty "Papi.create" None
let create_with options = create_empty "Papi.create_with" (Some options)
let create_named ?options names = create_filled options (String.concat "," names)

external cleanup : eventset -> unit = "papikit_ml_cleanup"
external destroy : eventset -> unit = "papikit_ml_destroy"
external add : eventset -> event -> unit = "papikit_ml_add"
external add_named : eventset -> string -> unit = "papikit_ml_add_named"
external remove : eventset -> event -> unit = "papikit_ml_remove"
external remove_named : eventset -> string -> unit = "papikit_ml_remove_named"
external num_events : eventset -> int = "papikit_ml_num_events"
external start : eventset -> unit = "papikit_ml_start"
external stop : eventset -> unit = "papikit_ml_stop"
external reset : eventset -> unit = "papikit_ml_reset"
external elapsed_ns : eventset -> int64 = "papikit_ml_elapsed_ns"
external set_report : eventset -> Papi_report.t = "papikit_ml_to_report"
external read : eventset -> ?off:int -> float array -> unit = "papikit_ml_read"
external accum : eventset -> ?off:int -> float array -> unit = "papikit_ml_accum"

external read_int64 : eventset -> ?off:int -> int64 array -> unit
  = "papikit_ml_read_int64"

external accum_int64 : eventset -> ?off:int -> int64 array -> unit
  = "papikit_ml_accum_int64"

external value_array : string -> eventset -> Papi_structs.Value.t array
  = "papikit_ml_last_values"

let to_report set =
  Papi_runtime.record_hash_seed ();
  set_report set

let last_values set =
  Array.to_list (value_array "Papi.last_values" set) |> List.map Papi_value.of_c

let event_names set =
  Array.to_list (value_array "Papi.event_names" set)
  |> List.map (fun (value : Papi_structs.Value.t) -> value.event)
