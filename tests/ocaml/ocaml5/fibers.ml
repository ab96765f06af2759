(* Fibers that take turns. Two touch 200 and 600 pages, in two halves each. *)

open Expect

type _ Effect.t += Yield : unit Effect.t | Ask : int Effect.t | Refuse : unit Effect.t

let round_robin ?(resuming = fun resume -> resume ()) fibers =
  let queue = Queue.create () in
  let effc : type a. a Effect.t -> ((a, unit) Effect.Deep.continuation -> unit) option =
    function
    | Yield -> Some (fun k ->
        Queue.add (fun () -> resuming (Effect.Deep.continue k)) queue)
    | Ask -> Some (fun k -> Effect.Deep.continue k 42)
    | Refuse -> Some (fun k -> Effect.Deep.discontinue k Exit)
    | _ -> None
  in
  List.iter (fun f -> Effect.Deep.try_with f () { effc }) fibers;
  while not (Queue.is_empty queue) do Queue.pop queue () done

let in_halves pages () = touch (pages / 2); Effect.perform Yield; touch (pages / 2)
let both ?resuming fiber = round_robin ?resuming [ fiber 200; fiber 600 ]

let each_reads_its_own count () =
  both (fun pages () -> about "own pages" pages (count (in_halves pages)))

let by_set work =
  Papi.with_eventset faults (fun set -> Papi.start set; work (); first_count set)

let by_report work = faults_in (snd (Papi.measure faults work))
let by_profile work = faults_in (Papi.profile faults work)

let the_scheduler_counts_all () =
  about "both" 800
    (counted_faults (fun () ->
         both (fun pages () -> ignore (counted_faults (in_halves pages)))))

let found path = Option.get (Papi.Report.region (Papi.regions ()) path)

let calls_are counted discarded path =
  let info = Papi.Report.info (found path) in
  holds "calls" ((info.calls, info.discarded) = (Some counted, Some discarded))

let in_regions pages () =
  Papi.region (string_of_int pages) @@ fun () ->
  Papi.region_begin "bare";
  Papi.region "inner" (in_halves pages);
  Papi.region_end "bare"

let regions ?resuming () =
  Papi.configure_regions faults;
  both ?resuming in_regions;
  holds "complete" (Papi.Report.complete (Papi.regions ()));
  [ 200; 600 ] |> List.iter (fun pages ->
      let path = [ string_of_int pages; "bare"; "inner" ] in
      calls_are 1 0 path;
      (* A new domain's stack and minor heap are fresh. *)
      let slack = if Option.is_some resuming then 40 else 10 in
      between "own pages" pages (pages + slack) (faults_in (found path)))

let bare_regions () =
  Papi.configure_regions faults;
  both (fun pages () ->
      Papi.region_begin "job"; in_halves pages (); Papi.region_end "job");
  calls_are 0 1 [ "job" ];
  calls_are 0 1 [ "job"; "job" ]

let effects_pass_through () =
  let raised performed =
    match Papi.region "any" (fun () -> Effect.perform performed) with
    | () -> Not_found
    | exception exn -> exn
  in
  let module Local = struct type _ Effect.t += Unknown : unit Effect.t end in
  round_robin [ fun () ->
      holds "answer" (Papi.region "any" (fun () -> Effect.perform Ask) = 42);
      holds "exception" (raised Refuse = Exit);
      holds "unhandled"
        (match raised Local.Unknown with Effect.Unhandled _ -> true | _ -> false) ]

let () =
  Foreign.settle_heap ();
  both in_regions;
  Alcotest.run "OCaml 5" [
    ("fibers", [
        case "counters" (each_reads_its_own counted_faults);
        case "reports" (each_reads_its_own by_report);
        case "profiles" (each_reads_its_own by_profile);
        case "sets" (each_reads_its_own by_set);
        case "a scope around the scheduler" the_scheduler_counts_all;
        case "regions" (fun () -> regions ());
        case "regions that change domain"
          (regions ~resuming:(fun resume -> Domain.join (Domain.spawn resume)));
        case "bare regions that interleave" bare_regions;
        case "effects pass through" effects_pass_through;
      ]);
  ]
