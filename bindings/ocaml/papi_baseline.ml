(* Checking a function against its baseline. The rules are the core's. *)

module C = Papi_structs

exception Failed of string

let () =
  Printexc.register_printer @@ function
  | Failed message -> Some message
  | _ -> None

let caller = "Papi.Baseline.check"

external sampler_open :
  string -> Papi_measure.options -> string -> Papi_measure.sampler
  = "papikit_ml_sampler_open_for_baseline"

external expect : string -> Papi_measure.sampler -> string -> C.Baseline_options.t -> unit
  = "papikit_ml_sampler_expect"

external judge :
  string -> string -> C.Baseline_options.t -> Papi_report.t -> C.Verdict_info.t
  = "papikit_ml_baseline_check"

(* Test frameworks hide what a passing test prints, so this waits for the exit. *)
let tell message =
  if !Sys.interactive then prerr_endline message
  else at_exit (fun () -> prerr_endline message)

let check ?(options = Papi_options.make ()) ?(events = []) ?(fail_over = []) ?folder
    ?(accept = false) ?(with_gc = false) name f =
  let options = if with_gc then options else Papi_options.split_gc options in
  let bit wanted flag = if wanted then C.Baseline_flag.to_int flag else 0 in
  let flags = bit accept `Accept lor bit with_gc `With_gc lor bit !Sys.interactive `Rerun in
  let fail_over = Papi_comparison.limit_list fail_over in
  let how = C.Baseline_options.make ~flags ?folder ~fail_over () in
  Papi_runtime.record_hash_seed ();
  let sampler = sampler_open caller (Some options) (Papi_measure.join_names events) in
  expect caller sampler name how;
  Gc.full_major ();
  let report = Papi_measure.take_steps caller sampler ~collect:false f in
  let verdict = judge caller name how report in
  if C.Outcome.of_int verdict.outcome = `Failed then raise (Failed verdict.message);
  if verdict.is_news <> 0L then tell verdict.message
