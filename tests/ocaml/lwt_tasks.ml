(* Regions on real Lwt. Three tasks touch 200, 400 and 600 pages, in two turns each. *)

open Expect

let sizes = [ 200; 400; 600 ]

let run_all task =
  Papi.configure_regions faults;
  Papi.region "loop" (fun () -> Lwt_main.run (Lwt.join (List.map task sizes)));
  Papi.regions ()

let found report path = Option.get (Papi.Report.region report ("loop" :: path))

let calls_are expected region =
  let info = Papi.Report.info region in
  Alcotest.(check (pair (option int) (option int)))
    "calls and discarded" (Some (fst expected), Some (snd expected))
    (info.calls, info.discarded)

let bare name pages =
  Papi.region_begin name;
  touch (pages / 2);
  Lwt.pause () |> Lwt.map (fun () -> touch (pages / 2); Papi.region_end name)

let one_name_is_discarded () =
  let report = run_all (bare "job") in
  [ [ "job" ]; [ "job"; "job" ]; [ "job"; "job"; "job" ] ]
  |> List.iter (fun path -> calls_are (0, 1) (found report path));
  holds "incomplete" (not (Papi.Report.complete report));
  mentions "another task" (String.concat "\n" (Papi.Report.notes report));
  calls_are (1, 0) (found report [])

let a_lone_call_is_an_estimate () =
  let report = run_all @@ function
    | 200 -> bare "lone" 200
    | pages -> touch pages; Lwt.return_unit
  in
  calls_are (1, 0) (found report [ "lone" ]);
  about "with the others" 1200 (faults_in (found report [ "lone" ]));
  let quality path = (List.hd (Papi.Report.values (found report path))).quality in
  holds "labelled" (quality [ "lone" ] = `Estimated && quality [] = `Exact)

let in_steps name body =
  let call = Papi.Region_call.start name in
  let step f x = Papi.Region_call.step call (fun () -> f x) in
  Lwt.finalize
    (step (fun () -> body (fun promise next -> Lwt.bind promise (step next))))
    (fun () -> Papi.Region_call.finish call; Lwt.return_unit)

let job name pages =
  in_steps name @@ fun ( let* ) ->
  touch (pages / 2);
  let* () = Lwt_unix.sleep 0.001 in
  let* () = Lwt.return_unit in
  Papi.region "second half" (fun () -> touch (pages / 2));
  Lwt.return_unit

let steps_count_their_own () =
  let report = run_all (fun pages -> job (string_of_int pages) pages) in
  holds "complete" (Papi.Report.complete report);
  sizes |> List.iter (fun pages ->
      let name = string_of_int pages in
      calls_are (1, 0) (found report [ name ]);
      about name pages (faults_in (found report [ name ]));
      about name (pages / 2) (faults_in (found report [ name; "second half" ])));
  let summed = found (run_all (job "job")) [ "job" ] in
  calls_are (3, 0) summed;
  about "one name" 1200 (faults_in summed)

let a_woken_task_is_left_out () =
  let signal, waker = Lwt.wait () in
  let report = run_all @@ function
    | 200 ->
      in_steps "woken" (fun ( let* ) ->
          let* () = signal in touch 200; Lwt.return_unit)
    | 400 ->
      in_steps "waking" (fun _ -> Lwt.wakeup waker (); touch 400; Lwt.return_unit)
    | _ -> Lwt.return_unit
  in
  about "woken" 200 (faults_in (found report [ "woken" ]));
  about "waking" 400 (faults_in (found report [ "waking" ]))

let an_unfinished_call_is_a_gap () =
  Papi.configure_regions faults;
  let[@inline never] abandon () =
    Papi.Region_call.(step (start "dropped")) ignore
  in
  abandon ();
  Gc.full_major ();
  calls_are (0, 1) (Option.get (Papi.Report.region (Papi.regions ()) [ "dropped" ]))

let work_left_undone_is_noted () =
  let noted f =
    Papi.configure_regions faults;
    ignore (Papi.region "any" f);
    [ snd (Papi.measure faults f); Papi.profile faults f; Papi.regions () ]
    |> List.map (fun report ->
        Papi.Report.typed_notes report
        |> List.exists (fun (note : Papi.Report.Note.t) -> note.kind = "lazy-result"))
  in
  let check what expected f =
    Alcotest.(check (list bool)) what [ expected; expected; expected ] (noted f)
  in
  check "pending" true (fun () -> Lwt.map (fun () -> touch 1) (fst (Lwt.wait ())));
  check "lazy" true (fun () -> lazy (touch 1));
  check "resolved" false (fun () -> Lwt.return (1, 2, 3, 4));
  check "run" false (fun () -> Lwt_main.run (Lwt.pause ()));
  check "floats" false (fun () -> [| 1. |])

let () =
  Foreign.settle_heap ();
  ignore (run_all (job "warm"));
  Alcotest.run "Lwt" [
    ("regions", [
        case "bare calls of one name are discarded" one_name_is_discarded;
        case "a lone bare call is an estimate" a_lone_call_is_an_estimate;
        case "steps count their own task" steps_count_their_own;
        case "a woken task is left out" a_woken_task_is_left_out;
        case "an unfinished call is a gap" an_unfinished_call_is_a_gap;
        case "work left undone is noted" work_left_undone_is_noted;
      ]);
  ]
