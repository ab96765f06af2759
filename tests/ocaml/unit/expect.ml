(* Workloads of known cost, and checks on their counts. *)

let work = Foreign.workload (Sys.getenv "WORKLOAD_LIBRARY")
let touch pages = ignore (work "touch" pages)
let faults = [ "PAGE_FAULTS" ]

let case name f =
  Alcotest.test_case name `Quick (fun () -> Papi.init (); f ())

let between what low high actual =
  if not (low <= actual && actual <= high) then
    Alcotest.failf "%s: %d is not in %d..%d" what actual low high

(* The runtime may add a few page faults of its own. *)
let about what expected actual = between what expected (expected + 10) actual
let holds what condition = Alcotest.(check bool) what true condition
let number count = Int64.to_int (Option.get count)
let faults_in report = number (Papi.Report.count report "PAGE_FAULTS")

let first_count set =
  let counts = Array.make (Papi.num_events set) 0L in
  Papi.read_int64 set counts;
  Int64.to_int counts.(0)

let counted_faults f =
  let (), counts = Papi.with_named_counters faults f in
  Int64.to_int counts.(0)

let contains text part =
  let length = String.length part in
  let rec from at =
    at + length <= String.length text
    && (String.sub text at length = part || from (at + 1))
  in
  from 0

let mentions part text =
  if not (contains text part) then Alcotest.failf "%S is not in %S" part text

let fails ?status error caller f =
  Alcotest.check_raises caller (Papi.Error (error, caller)) (fun () ->
      ignore (f ()));
  let exact, _ = Option.get (Papi.last_error ()) in
  status
  |> Option.iter (fun status ->
      Alcotest.(check string) "status" (Papi.Status.name status)
        (Papi.Status.name exact))

let last_message () = snd (Option.get (Papi.last_error ()))

let invalid message f =
  Alcotest.check_raises message (Invalid_argument message) (fun () ->
      ignore (f ()))

(* Descriptors that [f] leaves open, besides those kept for the next count. *)
let leaked_descriptors f =
  Gc.full_major ();
  Papi.release ();
  let before = Foreign.open_descriptors () in
  f ();
  Papi.release ();
  Foreign.open_descriptors () - before

let split_gc = Papi.Options.make ~split_gc:true ()

(* The collector's share of the processor time of [f], in percent. *)
let collector_percent f =
  let (), report = Papi.measure ~options:split_gc [ "TASK_CLOCK" ] f in
  let value = Papi.Report.value report "TASK_CLOCK" in
  100 * number value.gc / number value.count
