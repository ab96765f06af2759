open Expect

let check ?accept ?with_gc ?fail_over folder pages =
  Papi.Baseline.check ~events:faults ~folder ?accept ?with_gc ?fail_over "pages" (fun () ->
      touch pages)

let failure f =
  match f () with
  | () -> Alcotest.failf "it passed"
  | exception (Papi.Baseline.Failed message as failed) ->
    Alcotest.(check string) "printed" message (Printexc.to_string failed);
    message

let limits () =
  check ~accept:true "limits" 1000;
  check "limits" 1010;
  mentions "pages grew past its limit" (failure (fun () -> check "limits" 1050));
  check ~fail_over:[ ("page-faults", 10.) ] "limits" 1050;
  mentions "cannot be compared"
    (failure (fun () -> check ~fail_over:[ ("TASK_CLOCK", 10.) ] "limits" 1000));
  check ~accept:true "limits" 1050;
  check "limits" 1050

let with_gc () =
  let share folder =
    let saved = Papi.Report.load (Filename.concat folder (Sys.readdir folder).(0)) in
    (Papi.Report.value saved "PAGE_FAULTS").gc
  in
  check ~accept:true "split" 100;
  check ~accept:true ~with_gc:true "whole" 100;
  holds "only the first has a share" (share "split" <> None && share "whole" = None)

let raising () =
  let leaked =
    leaked_descriptors @@ fun () ->
    Alcotest.check_raises "its own" Exit (fun () ->
        Papi.Baseline.check ~events:faults ~folder:"raising" "exit" (fun () -> raise Exit))
  in
  holds "nothing is left" (leaked = 0 && not (Sys.file_exists "raising"));
  fails Papi.EINVAL "Papi.Baseline.check" (fun () -> Papi.Baseline.check ~events:faults "" ignore)

let cases = [
  case "limits and accepting" limits;
  case "with the collector's share" with_gc;
  case "a function that raises, and no name" raising;
]
