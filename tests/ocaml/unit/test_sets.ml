open Expect

let stopped_after pages =
  let set = Papi.create_named [ "PAGE_FAULTS"; "MAJOR_FAULTS" ] in
  Papi.start set;
  touch pages;
  Papi.stop set;
  set

let offsets () =
  let set = stopped_after 1000 in
  let floats = Array.make 4 7. and int64s = Array.make 4 7L in
  Papi.read set ~off:1 floats;
  Papi.accum_int64 set ~off:2 int64s;
  about "read" 1000 (int_of_float floats.(1));
  about "accum" 1007 (Int64.to_int int64s.(2));
  holds "neighbours are untouched"
    (floats.(0) = 7. && floats.(3) = 7. && int64s.(0) = 7L && int64s.(1) = 7L)

let bounds () =
  let set = stopped_after 100 in
  let floats = Array.make 3 7. and int64s = Array.make 3 7L in
  [ -1; 2; 3; 4; max_int; min_int ]
  |> List.iter (fun off ->
      invalid "Papi.read" (fun () -> Papi.read set ~off floats);
      invalid "Papi.accum" (fun () -> Papi.accum set ~off floats);
      invalid "Papi.read_int64" (fun () -> Papi.read_int64 set ~off int64s);
      invalid "Papi.accum_int64" (fun () -> Papi.accum_int64 set ~off int64s));
  invalid "Papi.read" (fun () -> Papi.read set [||]);
  invalid "Papi.read_int64" (fun () -> Papi.read_int64 set [||]);
  holds "nothing is written"
    (floats = [| 7.; 7.; 7. |] && int64s = [| 7L; 7L; 7L |]);
  about "nothing is reset" 100 (first_count set)

let reads_allocate_nothing () =
  Papi.with_eventset faults @@ fun set ->
  let counts = Array.make 2 0. in
  let words times =
    let before = Gc.minor_words () in
    for _ = 1 to times do
      Papi.read set counts;
      Papi.accum set ~off:1 counts
    done;
    int_of_float (Gc.minor_words () -. before)
  in
  Papi.start set;
  Alcotest.(check int) "words" (words 0) (words 1000)

let dead_sets_stay_dead () =
  let dead = Papi.create () and table = Hashtbl.create 1 in
  Hashtbl.add table dead ();
  Papi.destroy dead;
  let others = List.init 100 (fun _ -> Papi.create ()) in
  fails ENOEVST "Papi.num_events" (fun () -> Papi.num_events dead);
  fails ENOEVST "Papi.destroy" (fun () -> Papi.destroy dead);
  holds "it is still a key" (Hashtbl.mem table dead);
  holds "no other set equals it" (not (List.mem dead others))

let[@inline never] drop_running_sets () =
  let options = Papi.Options.make ~scope:`Children () in
  for _ = 1 to 20 do Papi.start (Papi.create_named ~options faults) done

let dropped_sets_are_freed () =
  Alcotest.(check int) "descriptors" 0
    (leaked_descriptors (fun () -> drop_running_sets (); Gc.full_major ()))

let editing () =
  let set = Papi.create () in
  Papi.add_named set "task-clock, page-faults";
  Papi.remove_named set "TASK_CLOCK";
  Alcotest.(check (list string)) "names" faults (Papi.event_names set);
  fails EINVAL "Papi.remove" (fun () -> Papi.remove set TOT_INS);
  Papi.cleanup set;
  Alcotest.(check int) "cleared" 0 (Papi.num_events set)

let details () =
  let set = stopped_after 100 in
  let value = List.hd (Papi.last_values set) in
  about "last value" 100 (number value.count);
  holds "exact" (value.quality = `Exact && value.source <> None);
  about "report" 100 (faults_in (Papi.to_report set));
  holds "the clock has stopped"
    (Papi.elapsed_ns set > 0L && Papi.elapsed_ns set = Papi.elapsed_ns set)

let not_counted () =
  let missing = List.find (fun e -> not (Papi.query e)) (Array.to_list Papi.events) in
  let set = Papi.create_with (Papi.Options.make ~skip_unavailable:true ()) in
  let floats = [| 0.; 0. |] and int64s = [| 0L; 0L |] in
  Papi.add_named set "PAGE_FAULTS";
  Papi.add set missing;
  Papi.start set;
  Papi.stop set;
  Papi.read set floats;
  Papi.read_int64 set int64s;
  holds "buffers" (Float.is_nan floats.(1) && int64s.(1) = Int64.min_int);
  let report = Papi.to_report set and name = Papi.name missing in
  let value = Papi.Report.value report name in
  holds "value" (value.count = None && value.quality = `Not_counted);
  holds "reason" (value.reason <> "");
  holds "no statistics" (Papi.Report.statistics report name = None);
  holds "no samples" (Papi.Report.samples report name = [||])

let other_threads () =
  Papi.with_eventset faults @@ fun set ->
  Papi.start set;
  Foreign.on_thread (fun () ->
      fails ~status:ETHREAD EISRUN "Papi.read" (fun () -> Papi.read set [| 0. |]))

let many_threads () =
  let count index () =
    counted_faults (fun () ->
        for _ = 1 to 10 do touch (100 + (10 * index)); Thread.yield () done)
  in
  List.init 16 (fun index -> Foreign.spawn (count index))
  |> List.iteri (fun index wait -> about "own pages" (1000 + (100 * index)) (wait ()))

let cases = [
  case "offsets" offsets;
  case "bounds" bounds;
  case "float reads allocate nothing" reads_allocate_nothing;
  case "destroyed sets stay dead" dead_sets_stay_dead;
  case "dropped sets are freed" dropped_sets_are_freed;
  case "editing" editing;
  case "values, report and elapsed time" details;
  case "an event that is not counted" not_counted;
  case "a running set refuses other threads" other_threads;
  case "each thread counts its own work" many_threads;
]
