(* Measuring a function: scopes, samplers, regions and hotspots. The [caller]
   arguments are the names that errors blame. *)

open Papi_sets
module C = Papi_structs

type options = Papi_options.t option
type report = Papi_report.t

let reraise_after cleanup resource exn =
  let backtrace = Printexc.get_raw_backtrace () in
  cleanup resource;
  Printexc.raise_with_backtrace exn backtrace

(* Scopes *)

external spelling : Papi_tables.event -> string = "papikit_ml_spelling"
external scope_start : string -> eventset -> unit = "papikit_ml_scope_start"
external scope_report : string -> eventset -> report = "papikit_ml_scope_report"
external scope_close : eventset -> unit = "papikit_ml_scope_close" [@@noalloc]

external scope_open : string -> options -> string -> eventset
  = "papikit_ml_scope_open"

external scope_counts : string -> eventset -> int64 array
  = "papikit_ml_scope_counts"

(* In bytecode, passing an external allocates a closure each time. *)
let scope_counts = scope_counts
let scope_report = scope_report

(* A scope in a loop is given the very same list each time. *)
let remembering spell =
  let latest = Atomic.make ([], "") in
  fun events ->
    match Atomic.get latest with
    | known, text when known == events -> text
    | _ ->
      let began = Papi_runtime.begin_own_work () in
      let text = String.concat "," (List.map spell events) in
      Atomic.set latest (events, text);
      Papi_runtime.end_own_work began;
      text

let join_presets = remembering spelling
let join_names = remembering Fun.id

let plain_scope caller finish options events f =
  let began = Papi_runtime.begin_own_work () in
  let set = scope_open caller options events in
  Papi_runtime.end_own_work began;
  match
    scope_start caller set;
    let result = f () in
    let began = Papi_runtime.begin_own_work () in
    let counts = finish caller set in
    let outcome = (result, counts) in
    Papi_runtime.end_own_work began;
    outcome
  with
  | outcome -> scope_close set; outcome
  | exception exn -> reraise_after scope_close set exn

let scope caller finish options events f =
  if Papi_tasks.in_unfollowed_fiber () then
    Papi_tasks.follow (fun () -> plain_scope caller finish options events f)
  else plain_scope caller finish options events f

let following f =
  if Papi_tasks.in_unfollowed_fiber () then Papi_tasks.follow f else f ()

let with_counters events f =
  scope "Papi.with_counters" scope_counts None (join_presets events) f

let with_named_counters names f =
  scope "Papi.with_named_counters" scope_counts None (join_names names) f

external note_work_undone : report -> 'a -> unit = "papikit_ml_note_work_undone"
[@@noalloc]

let measure ?options names f =
  Papi_runtime.record_hash_seed ();
  let result, report = scope "Papi.measure" scope_report options (join_names names) f in
  note_work_undone report result;
  (result, report)

let with_eventset ?options names f =
  let set = scope_open "Papi.with_eventset" options (join_names names) in
  Fun.protect ~finally:(fun () -> scope_close set) @@ fun () ->
  following (fun () -> f set)

(* Samplers *)

type sampler

external sampler_open : string -> options -> string -> C.Sampling.t -> sampler
  = "papikit_ml_sampler_open"

external sampler_next : string -> sampler -> int = "papikit_ml_sampler_next"
external sampler_begin : sampler -> unit = "papikit_ml_sampler_begin"
external sampler_end : sampler -> 'a -> unit = "papikit_ml_sampler_end"
external sampler_free : sampler -> unit = "papikit_ml_sampler_free" [@@noalloc]

external sampler_report : string -> sampler -> report
  = "papikit_ml_sampler_report"

(* One body for the work and for the empty call whose cost is subtracted. *)
let[@inline never] counted_call sampler f =
  sampler_begin sampler;
  sampler_end sampler ((Sys.opaque_identity f) ())

(* Takes the sampler to its end, and frees it. *)
let take_steps caller sampler ~collect f =
  let rec loop () =
    match C.Step.of_int (sampler_next caller sampler) with
    | `Done -> sampler_report caller sampler
    | `Nothing ->
      counted_call sampler Fun.id;
      loop ()
    | `Work ->
      if collect then Gc.full_major ();
      counted_call sampler f;
      loop ()
  in
  Fun.protect ~finally:(fun () -> sampler_free sampler) (fun () -> following loop)

let run_sampler caller options ~collect (plan : C.Sampling.t) names f =
  if plan.warmup < 0 then invalid_arg (caller ^ ": warmup must not be negative");
  Papi_runtime.record_hash_seed ();
  take_steps caller (sampler_open caller options (join_names names) plan) ~collect f

let profile ?options ?(warmup = 0) ?(collect = false) names f =
  let plan = C.Sampling.make ~runs:1 ~warmup () in
  run_sampler "Papi.profile" options ~collect plan names f

let nanoseconds seconds =
  if not (seconds > 0.) then 0
  else if seconds *. 1e9 >= float_of_int max_int then max_int
  else int_of_float (ceil (seconds *. 1e9))

let sample ?options ?(warmup = 0) ?(settle = false) ?(collect = false) ?runs ?budget
    names f =
  let positive = Papi_options.positive_or_zero "Papi.sample" in
  let runs = positive "runs" runs in
  let budget_ns = positive "budget" (Option.map nanoseconds budget) in
  let flags = if settle then C.Sampling_flag.to_int `Settle else 0 in
  let plan = C.Sampling.make ~runs ~budget_ns:(Int64.of_int budget_ns) ~warmup ~flags () in
  run_sampler "Papi.sample" options ~collect plan names f

(* Regions *)

external enter_region : string -> string -> unit = "papikit_ml_region_begin"
external leave_region : string -> unit = "papikit_ml_region_end"
external region_returned : string -> 'a -> unit = "papikit_ml_region_returned"
external region_begin : string -> unit = "papikit_ml_bare_region_begin"
external region_end : string -> unit = "papikit_ml_bare_region_end"
external look_for_schedulers : unit -> unit = "papikit_ml_look_for_schedulers"
external configure : options -> string -> unit = "papikit_ml_configure_regions"
external region_report : bool -> report = "papikit_ml_regions"

let () = look_for_schedulers ()

let plain_region name f =
  enter_region "Papi.region" name;
  match f () with
  | result -> region_returned name result; result
  | exception exn -> reraise_after leave_region name exn

let region name f =
  if Papi_tasks.in_unfollowed_fiber () then
    Papi_tasks.follow (fun () -> plain_region name f)
  else plain_region name f

let configure_regions ?options names = configure options (join_names names)

let regions ?(reset = false) () =
  Papi_runtime.record_hash_seed ();
  region_report reset

(* Hotspots *)

external hotspots_start : string option -> C.Hotspots_options.t -> unit
  = "papikit_ml_hotspots_start"

external hotspots_report : unit -> report = "papikit_ml_hotspots_report"
external hotspots_abandon : unit -> unit = "papikit_ml_hotspots_abandon"

let hotspots_in ?event ?period ?capacity (scope : [ `Thread | `Process ]) f =
  let positive = Papi_options.positive_or_zero "Papi.hotspots" in
  let capacity = positive "capacity" capacity in
  let period = Int64.of_int (positive "period" period) in
  let scope = Int64.of_int (C.Scope.to_int (scope :> [ `Default | Papi_options.scope ])) in
  Papi_runtime.record_hash_seed ();
  hotspots_start event (C.Hotspots_options.make ~period ~capacity ~scope ());
  match f () with
  | result -> (result, hotspots_report ())
  | exception exn -> reraise_after hotspots_abandon () exn

let hotspots ?event ?period ?capacity f = hotspots_in ?event ?period ?capacity `Thread f
