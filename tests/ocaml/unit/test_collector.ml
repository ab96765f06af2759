open Expect

let with_live_data f =
  let live = Array.init 100_000 string_of_int in
  Gc.full_major ();
  f ();
  ignore (Sys.opaque_identity live)

let forced () =
  with_live_data @@ fun () ->
  [ ("major", Gc.major); ("full_major", Gc.full_major); ("compact", Gc.compact) ]
  |> List.iter (fun (name, collect) ->
      between name 80 100 (collector_percent (fun () -> collect (); collect ())))

let quiet_share () =
  Gc.full_major ();
  let (), report =
    Papi.measure ~options:split_gc [ "TASK_CLOCK" ] (fun () ->
        ignore (work "spin" 2000))
  in
  number (Papi.Report.value report "TASK_CLOCK").gc

let no_allocation () = Alcotest.(check int) "nanoseconds" 0 (quiet_share ())

let allocation () =
  let keep () = ignore (Sys.opaque_identity (List.init 1_000_000 Option.some)) in
  between "minor collections and slices" 20 99 (collector_percent keep)

let raising_finaliser () =
  let[@inline never] doom () = Gc.finalise (fun _ -> raise Exit) (ref 0) in
  let percent =
    collector_percent @@ fun () ->
    Alcotest.check_raises "full_major" Exit (fun () -> doom (); Gc.full_major ());
    ignore (work "spin" 100_000)
  in
  between "the work after it is not the collector's" 0 50 percent

let not_asked_for () =
  let (), report = Papi.measure [ "TASK_CLOCK" ] Gc.full_major in
  holds "no share" ((Papi.Report.value report "TASK_CLOCK").gc = None)

let profiles () =
  with_live_data @@ fun () ->
  let report = Papi.profile ~options:split_gc [ "TASK_CLOCK" ] Gc.full_major in
  let value = Papi.Report.value report "TASK_CLOCK" in
  between "percent" 80 100 (100 * number value.gc / number value.count)

let regions () =
  fails ECOMBO "Papi.configure_regions" (fun () ->
      Papi.configure_regions ~options:split_gc faults)

let cases = [
  case "forced collections" forced;
  case "no allocation" no_allocation;
  case "allocation" allocation;
  case "a finaliser that raises" raising_finaliser;
  case "not asked for" not_asked_for;
  case "in a profile" profiles;
  case "regions refuse it" regions;
]
