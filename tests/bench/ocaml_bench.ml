(* Usage: bench EVENTS LIBRARY. Prints each cost beside raw libpapi's. *)

let events = Sys.argv.(1)
let names = String.split_on_char ',' events
let raw_papi_ns = Foreign.symbol Sys.argv.(2) "raw_papi_ns"
let batch = 200
let now () = Int64.to_float (Papi.Timer.real_ns ())

let mean_ns operation =
  operation ();
  let start = now () in
  for _ = 1 to batch do operation () done;
  (now () -. start) /. float_of_int batch

(* The best batch of each side, over a second of taking turns. *)
let race name ?(calls = 1.) raw ours =
  let deadline = now () +. 1e9 in
  let rec best ours_ns raw_ns =
    if now () > deadline then Printf.printf "%s\t%.1f\t%.1f\n%!" name ours_ns raw_ns
    else
      let theirs = calls *. Foreign.raw_ns raw_papi_ns events raw batch in
      best (min ours_ns (ours ())) (min raw_ns theirs)
  in
  best infinity infinity

let read () =
  Papi.with_eventset names @@ fun set ->
  let counts = Array.make (Papi.num_events set) 0. in
  Papi.start set;
  mean_ns (fun () -> Papi.read set counts)

let scope () = mean_ns (fun () -> ignore (Papi.with_named_counters names ignore))
let region () = mean_ns (fun () -> Papi.region "inner" ignore)

let () =
  Papi.configure_regions names;
  race "read" "read" read;
  race "scope" "start-stop" scope;
  race "nested scope" ~calls:2. "read" (fun () ->
      fst (Papi.with_named_counters names scope));
  race "nested region" ~calls:2. "read" (fun () -> Papi.region "outer" region);
  race "region" "start-stop" region
