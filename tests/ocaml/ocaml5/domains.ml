(* What only OCaml 5 has: domains and effects. *)

open Expect

let on_domains count f =
  List.init count (fun index -> Domain.spawn (fun () -> f index))
  |> List.map Domain.join

(* A new domain's heap is fresh, and any domain's collection runs on all. *)
let own_work () =
  let ready = Atomic.make 0 and finished = Atomic.make 0 in
  let meet arrivals =
    Atomic.incr arrivals;
    while Atomic.get arrivals < 4 do Domain.cpu_relax () done
  in
  on_domains 4 (fun index ->
      Foreign.settle_heap ();
      meet ready;
      let count = counted_faults (fun () -> touch (1000 * (index + 1))) in
      meet finished;
      count)
  |> List.iteri (fun index -> about "own pages" (1000 * (index + 1)))

let running_sets_stay_put () =
  Papi.with_eventset faults @@ fun set ->
  Papi.start set;
  on_domains 1 (fun _ ->
      fails ~status:ETHREAD EISRUN "Papi.stop" (fun () -> Papi.stop set))
  |> ignore

let whole_process () =
  let options = Papi.Options.make ~scope:`Children () in
  let _, report =
    Papi.measure ~options faults (fun () -> on_domains 2 (fun _ -> touch 10_000))
  in
  between "both domains" 20_000 22_000 (faults_in report)

let regions_are_summed () =
  Papi.configure_regions faults;
  on_domains 4 (fun _ ->
      for _ = 1 to 100 do Papi.region "step" (fun () -> touch 10) done)
  |> ignore;
  let step = Option.get (Papi.Report.region (Papi.regions ()) [ "step" ]) in
  Alcotest.(check (option int)) "calls" (Some 400) (Papi.Report.info step).calls;
  between "faults" 4000 4100 (faults_in step)

let finalizers_in_parallel () =
  let churn _ =
    for _ = 1 to 1000 do
      let set = Papi.create_named ~options:split_gc faults in
      Papi.start set;
      ignore (Papi.Report.values (Papi.to_report set))
    done
  in
  Alcotest.(check int) "descriptors" 0
    (leaked_descriptors (fun () ->
         ignore (on_domains 3 churn);
         Gc.full_major ();
         (* A joined domain's thread may still be closing its counters. *)
         while Array.length (Sys.readdir "/proc/self/task") > 2 do
           Unix.sleepf 0.001
         done))

let collector_on_a_domain () =
  on_domains 1 (fun _ ->
      let live = Array.init 100_000 string_of_int in
      let percent = collector_percent Gc.full_major in
      ignore (Sys.opaque_identity live);
      percent)
  |> List.iter (between "percent" 80 100)

type _ Effect.t += Pause : unit Effect.t

let handling_pause on_pause f =
  Effect.Deep.try_with f () {
    effc = (fun (type a) (performed : a Effect.t) ->
        match performed with
        | Pause -> Some (fun (k : (a, unit) Effect.Deep.continuation) ->
            on_pause (fun () -> Effect.Deep.continue k ()))
        | _ -> None)
  }

let resumed_scope () =
  handling_pause (fun resume -> touch 500; resume ()) @@ fun () ->
  about "the fiber's work" 1000
    (counted_faults (fun () -> touch 1000; Effect.perform Pause))

let scope_that_moves () =
  handling_pause (fun resume -> Domain.join (Domain.spawn resume)) @@ fun () ->
  fails ~status:ETHREAD EISRUN "Papi.with_named_counters" (fun () ->
      counted_faults (fun () -> Effect.perform Pause))

let dropped_scope () =
  let[@inline never] abandon () =
    handling_pause ignore (fun () ->
        ignore (counted_faults (fun () -> Effect.perform Pause)))
  in
  Alcotest.(check int) "descriptors" 0
    (leaked_descriptors (fun () -> abandon (); Gc.full_major ()))

(* A fiber's stack is too small for a signal handler. *)
let hotspots_on_a_fiber () =
  let spin () =
    for i = 1 to 100_000_000 do ignore (Sys.opaque_identity i) done
  in
  let (), report =
    Papi.hotspots ~period:100_000 (fun () -> handling_pause ignore spin)
  in
  Gc.compact ();
  mentions "spin" (List.hd (Papi.Report.hotspots report)).symbol

let () =
  Foreign.settle_heap ();
  Alcotest.run "OCaml 5" [
    ("effects", [
        case "a resumed scope" resumed_scope;
        case "a dropped scope is freed" dropped_scope;
        case "hotspots on a fiber" hotspots_on_a_fiber;
      ]);
    ("domains", [
        case "finalizers in parallel" finalizers_in_parallel;
        case "each counts its own work" own_work;
        case "a running set refuses others" running_sets_stay_put;
        case "a scope that moves says so" scope_that_moves;
        case "the children scope" whole_process;
        case "regions are summed" regions_are_summed;
        case "the collector's share" collector_on_a_domain;
      ]);
  ]
