open Expect

let before_init () =
  let set = Papi.create () in
  Papi.shutdown ();
  Papi.shutdown ();
  let refused name f = fails ENOINIT ("Papi." ^ name) f in
  refused "create" Papi.create;
  refused "hw_counters" Papi.hw_counters;
  refused "name" (fun () -> Papi.name TOT_INS);
  refused "description" (fun () -> Papi.description TOT_INS);
  refused "query" (fun () -> Papi.query TOT_INS);
  refused "add" (fun () -> Papi.add set TOT_INS);
  refused "add_named" (fun () -> Papi.add_named set "PAGE_FAULTS");
  refused "num_events" (fun () -> Papi.num_events set);
  refused "read" (fun () -> Papi.read set [| 0. |]);
  refused "accum" (fun () -> Papi.accum set [| 0. |]);
  refused "read_int64" (fun () -> Papi.read_int64 set [| 0L |]);
  List.iter
    (fun (name, f) -> refused name (fun () -> f set))
    Papi.[ ("start", start); ("stop", stop); ("reset", reset);
           ("cleanup", cleanup); ("destroy", destroy) ];
  mentions "not initialised" (Format.asprintf "%a" Papi.pp_error ENOINIT)

let init_again () =
  let set = Papi.create_named faults in
  Papi.start set;
  Papi.init ();
  touch 100;
  about "a second init changes nothing" 100 (first_count set);
  Papi.shutdown ();
  Papi.init ();
  fails ENOEVST "Papi.start" (fun () -> Papi.start set)

let scopes_initialise () =
  let (), report = Papi.measure faults (fun () -> touch 100) in
  Papi.shutdown ();
  about "a report outlives shutdown" 100 (faults_in report);
  about "scope" 100 (counted_faults (fun () -> touch 100));
  Papi.destroy (Papi.create ());
  fails ENOEVST "Papi.with_named_counters" (fun () ->
      counted_faults Papi.shutdown)

let misspelling () =
  let set = Papi.create () in
  fails ~status:ENOEVNT ENOEVNT "Papi.add_named" (fun () ->
      Papi.add_named set "TOT_INZ");
  mentions "TOT_INS" (last_message ())

let unavailable_presets () =
  Papi.events
  |> Array.iter @@ fun event ->
  let set = Papi.create () in
  (match Papi.add set event with
   | () -> holds "query agrees with add" (Papi.query event)
   | exception Papi.Error ((ENOEVNT | EPERM), "Papi.add") ->
     mentions (Papi.name event) (last_message ());
     holds "query agrees with add" (not (Papi.query event)));
  Papi.destroy set

let printing () =
  let failure name =
    try ignore (Papi.create_named [ name ]); Alcotest.failf "%s opened" name
    with Papi.Error argument -> argument
  in
  let older = failure "TOT_INZ" in
  let newer = failure "PAGE_FALTS" in
  let printed = Format.asprintf "%a" Papi.pp_exn_error in
  mentions "PAGE_FAULTS" (printed newer);
  mentions "PAGE_FAULTS" (Printexc.to_string (Papi.Error newer));
  Alcotest.(check string) "not another failure's message"
    "Papi.create_named: No event has this name" (printed older)

let last_error_is_per_thread () =
  fails ENOTRUN "Papi.stop" (fun () -> Papi.stop (Papi.create_named faults));
  holds "a new thread has none" (Foreign.on_thread Papi.last_error = None);
  holds "ours is kept" (Option.map fst (Papi.last_error ()) = Some ENOTRUN)

let statuses () =
  let open Papi.Status in
  List.iter (fun status -> holds (name status) (of_code (code status) = status)) all;
  Alcotest.(check int) "ETHREAD" (-1001) (code ETHREAD);
  holds "an unknown code is carried" (of_code (-77) = Unknown (-77));
  Alcotest.(check string) "beyond 32 bits" "UNKNOWN" (name (Unknown (1 lsl 32)))

let embedded_nul () =
  let name = "PAGE_FAULTS\000junk" and set = Papi.create_named faults in
  let (), report = Papi.measure faults ignore in
  let refused caller f =
    fails EINVAL ("Papi." ^ caller) f;
    mentions "NUL" (last_message ())
  in
  refused "add_named" (fun () -> Papi.add_named set name);
  refused "remove_named" (fun () -> Papi.remove_named set name);
  refused "measure" (fun () -> Papi.measure [ name ] ignore);
  refused "sample" (fun () -> Papi.sample [ name ] ignore);
  refused "hotspots" (fun () -> Papi.hotspots ~event:name ignore);
  refused "region" (fun () -> Papi.region name ignore);
  refused "configure_regions" (fun () -> Papi.configure_regions [ name ]);
  refused "Event_info.find" (fun () -> Papi.Event_info.find name);
  refused "Report.count" (fun () -> Papi.Report.count report name);
  refused "Report.save" (fun () -> Papi.Report.save report name);
  refused "Report.load" (fun () -> Papi.Report.load name);
  refused "Comparison.make" (fun () ->
      Papi.Comparison.make ~fail_over:[ (name, 1.) ] report report)

let cases = [
  case "ENOINIT after shutdown" before_init;
  case "init is idempotent, and revives no set" init_again;
  case "scopes initialise" scopes_initialise;
  case "a misspelling gets a suggestion" misspelling;
  case "a preset that cannot count" unavailable_presets;
  case "printers give the message" printing;
  case "last_error is per thread" last_error_is_per_thread;
  case "statuses" statuses;
  case "a NUL is refused" embedded_nul;
]
