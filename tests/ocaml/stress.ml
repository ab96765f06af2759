(* Usage: stress TIMES. Prints how much memory and how many descriptors that many
   of each kind of measurement added. *)

let events = [ "TASK_CLOCK"; "PAGE_FAULTS" ]

let measure times =
  for i = 1 to times do
    ignore (Papi.with_named_counters events ignore);
    Papi.region "outer" (fun () -> Papi.region "inner" ignore);
    if i mod 10 = 0 then begin
      ignore (Papi.measure events ignore);
      ignore (Papi.create_named events);
      try ignore (Papi.with_named_counters events (fun () -> raise Exit))
      with Exit -> ()
    end
  done

let () =
  let times = int_of_string Sys.argv.(1) in
  Foreign.settle_heap ();
  measure 20_000;
  let pages = Foreign.resident_pages ()
  and descriptors = Foreign.open_descriptors () in
  ignore (Papi.regions ~reset:true ());
  measure times;
  let inner = Papi.Report.region (Papi.regions ()) [ "outer"; "inner" ] in
  Printf.printf "%d %d %d\n"
    (Foreign.resident_pages () - pages)
    (Foreign.open_descriptors () - descriptors)
    (Option.get (Papi.Report.info (Option.get inner)).calls)
