open Expect

let scope () =
  let result, counts =
    Papi.with_named_counters [ "TASK_CLOCK"; "PAGE_FAULTS" ] @@ fun () ->
    touch 300;
    counted_faults (fun () -> touch 1000)
  in
  about "inner" 1000 result;
  between "outer" 1300 1350 (Int64.to_int counts.(1))

let[@inline never] fail_here () = raise Exit

let exceptions () =
  Printexc.record_backtrace true;
  let options = Papi.Options.make ~scope:`Children () in
  let survives run =
    let leaked =
      leaked_descriptors @@ fun () ->
      try run fail_here; Alcotest.failf "the exception was lost"
      with Exit -> mentions "fail_here" (Printexc.get_backtrace ())
    in
    Alcotest.(check int) "descriptors" 0 leaked
  in
  survives (fun f -> ignore (Papi.with_named_counters faults f));
  survives (fun f -> ignore (Papi.measure ~options faults f));
  survives (fun f -> Papi.with_eventset faults (fun set -> Papi.start set; f ()));
  survives (fun f -> ignore (Papi.profile faults f));
  survives (fun f -> ignore (Papi.sample ~warmup:1 faults f));
  survives (fun f -> ignore (Papi.hotspots f));
  survives (Papi.region "raises");
  about "afterwards" 1000 (counted_faults (fun () -> touch 1000))

let profile () =
  let calls = ref 0 in
  let report = Papi.profile ~warmup:2 faults (fun () -> incr calls; touch 500) in
  Alcotest.(check int) "calls" 3 !calls;
  about "faults" 500 (faults_in report);
  holds "overhead is recorded"
    ((Papi.Report.value report "PAGE_FAULTS").overhead <> None)

let sample () =
  let pages = ref 0 in
  let report =
    Papi.sample ~runs:3 faults (fun () -> pages := !pages + 100; touch !pages)
  in
  let counts = Papi.Report.samples report "page-faults" in
  Alcotest.(check int) "runs" 3 (Array.length counts);
  Array.iteri (fun i n -> about "run" (100 * (i + 1)) (Int64.to_int n)) counts;
  let { Papi.Report.min; max; median; mean; stddev } =
    Option.get (Papi.Report.statistics report "PAGE_FAULTS")
  in
  about "min" 100 (Int64.to_int min);
  about "max" 300 (Int64.to_int max);
  about "median" 200 (int_of_float median);
  about "mean" 200 (int_of_float mean);
  between "stddev" 94 106 (int_of_float (Option.get stddev))

let budget () =
  let runs ?runs budget =
    let report = Papi.sample ?runs ~budget faults (fun () -> work "sleep" 10) in
    Option.get (Papi.Report.info report).runs
  in
  between "50 ms of 10 ms runs" 1 6 (runs 0.05);
  Alcotest.(check int) "less than a nanosecond" 1 (runs 1e-12);
  Alcotest.(check int) "no end" 2 (runs ~runs:2 infinity)

let collect_first () =
  let forced () = (Gc.quick_stat ()).forced_major_collections in
  let before = forced () in
  ignore (Papi.sample ~runs:3 ~collect:true faults ignore);
  Alcotest.(check int) "collections" 3 (forced () - before)

let bad_numbers () =
  invalid "Papi.sample: runs must be positive" (fun () ->
      Papi.sample ~runs:0 faults ignore);
  [ 0.; -1.; nan ]
  |> List.iter (fun budget ->
      invalid "Papi.sample: budget must be positive" (fun () ->
          Papi.sample ~budget faults ignore));
  invalid "Papi.profile: warmup must not be negative" (fun () ->
      Papi.profile ~warmup:(-1) faults ignore);
  invalid "Papi.hotspots: period must be positive" (fun () ->
      Papi.hotspots ~period:(-1) ignore);
  invalid "Papi.Options.make: pid must be positive" (fun () ->
      Papi.Options.make ~pid:0 ())

let regions () =
  Papi.configure_regions faults;
  for _ = 1 to 2 do
    try
      Papi.region "outer" @@ fun () ->
      touch 100;
      Papi.region "inner" (fun () -> touch 200; raise Exit)
    with Exit -> ()
  done;
  Papi.region_end "never begun";
  let report = Papi.regions ~reset:true () in
  let at path = Option.get (Papi.Report.region report path) in
  about "inner" 400 (faults_in (at [ "outer"; "inner" ]));
  about "self" 200 (number (Papi.Report.value (at [ "outer" ]) "faults").self);
  Alcotest.(check (option int)) "calls" (Some 2) (Papi.Report.info (at [ "outer" ])).calls;
  mentions "never begun" (String.concat "\n" (Papi.Report.notes report));
  holds "reset" (Option.is_none (Papi.Report.region (Papi.regions ()) [ "outer" ]))

let[@inline never] rec hot_fibonacci n =
  if n < 2 then n else hot_fibonacci (n - 1) + hot_fibonacci (n - 2)

let hotspots () =
  let result, report = Papi.hotspots ~period:200_000 (fun () -> hot_fibonacci 32) in
  let hottest = List.hd (Papi.Report.hotspots report) in
  Alcotest.(check int) "result" 2178309 result;
  mentions
    (if Sys.backend_type = Native then "hot_fibonacci" else "ocamlrun")
    (hottest.symbol ^ " in " ^ hottest.file);
  between "share" 80 100 (int_of_float (100. *. hottest.share))

let another_process () =
  let ready, go = Unix.pipe () in
  let shell = [| "sh"; "-c"; "read line; exec \"$0\" --version"; "sh" |] in
  let null = Unix.openfile "/dev/null" [ O_WRONLY ] 0 in
  let pid = Unix.create_process "sh" shell ready null null in
  let (), report =
    Papi.measure ~options:(Papi.Options.make ~pid ()) faults @@ fun () ->
    touch 5000;
    ignore (Unix.write_substring go "\n" 0 1);
    ignore (Unix.waitpid [] pid)
  in
  List.iter Unix.close [ ready; go; null ];
  between "its exec, and not our pages" 10 2000 (faults_in report)

let cases = [
  case "scopes nest" scope;
  case "exceptions pass through, and leave nothing open" exceptions;
  case "profile" profile;
  case "sample" sample;
  case "a time budget" budget;
  case "collecting first" collect_first;
  case "numbers out of range" bad_numbers;
  case "regions" regions;
  case "hotspots" hotspots;
  case "another process" another_process;
]
