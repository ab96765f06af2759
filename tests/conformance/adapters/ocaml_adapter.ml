(* Turns the commands of ../README.md into calls on the module Papi. *)

module Report = Papi.Report

let workload = Foreign.workload Sys.argv.(1)
let sets : (string, Papi.eventset) Hashtbl.t = Hashtbl.create 16
let reports : (string, Report.t) Hashtbl.t = Hashtbl.create 16
let set = Hashtbl.find sets
let report = Hashtbl.find reports
let options = ref None

(* Fields *)

let escape field =
  let escaped = function
    | '\n' -> "\\n"
    | '\t' -> "\\t"
    | '\\' -> "\\\\"
    | other -> String.make 1 other
  in
  let text = Buffer.create 16 in
  String.iter (fun c -> Buffer.add_string text (escaped c)) field;
  Buffer.contents text

let unescape field =
  let text = Buffer.create 16 in
  let step escaped c =
    if c = '\\' && not escaped then true
    else begin
      Buffer.add_char text
        (match c with 'n' when escaped -> '\n' | 't' when escaped -> '\t' | c -> c);
      false
    end
  in
  ignore (String.fold_left step false field);
  Buffer.contents text

let split separator = function
  | "" -> []
  | text -> String.split_on_char separator text

let or_none show = Option.fold ~none:"none" ~some:show
let count = or_none Int64.to_string
let decimals places = or_none (Printf.sprintf "%.*f" places)
let unless_zero text = match int_of_string text with 0 -> None | n -> Some n

let scopes =
  [ ("thread", `Thread); ("children", `Children); ("process", `Process);
    ("command", `Command) ]

let domains = [ ("user", `User); ("kernel", `Kernel); ("all", `All) ]

let sources =
  [ ("papi", `Papi); ("perf", `Perf); ("rusage", `Rusage);
    ("valgrind", `Valgrind); ("mixed", `Mixed); ("runtime", `Runtime) ]

let qualities =
  [ ("exact", `Exact); ("estimated", `Estimated); ("simulated", `Simulated);
    ("not-counted", `Not_counted) ]

let word words tag = fst (List.find (fun (_, other) -> other = tag) words)

let origin (value : Papi.Value.t) =
  [ or_none (word sources) value.source;
    Option.fold ~none:"default" ~some:(word domains) value.domain;
    word qualities value.quality ]

(* Commands *)

let work name amount =
  let amount = int_of_string amount in
  if name = "collect" then fun () ->
    for _ = 1 to amount do Gc.full_major () done;
    0
  else if name = "allocate" then fun () ->
    for _ = 1 to amount do ignore (Sys.opaque_identity (Bytes.create 100_000)) done;
    0
  else fun () -> workload name amount

let presets = lazy (List.map (fun e -> (Papi.name e, e)) (Array.to_list Papi.events))

(* Presets are constructors; the other events have only their names. *)
let table_events () =
  let presets = List.map fst (Lazy.force presets) in
  let others =
    List.map (fun (e : Papi.Event_info.t) -> e.name) (Papi.Event_info.all ())
    |> List.filter (fun name -> not (List.mem name presets))
  in
  List.map
    (fun name ->
       Printf.sprintf "%s=%d" name (Option.get (Papi.Event_info.find name).number))
    (presets @ others)

let add set name =
  match List.assoc_opt name (Lazy.force presets) with
  | Some preset -> Papi.add set preset
  | None -> Papi.add_named set name

let fill_floats operation set length =
  let buffer = Array.make (int_of_string length) 7. in
  operation set ?off:None buffer;
  Array.to_list buffer
  |> List.map (fun n -> decimals 0 (if Float.is_nan n then None else Some n))

let fill_int64s operation set length =
  let buffer = Array.make length 7L in
  operation set ?off:None buffer;
  Array.to_list buffer
  |> List.map (fun n -> count (if n = Int64.min_int then None else Some n))

let timed f =
  let real = Papi.Timer.real_ns () in
  let cpu = Papi.Timer.thread_cpu_ns () in
  ignore (f ());
  let cpu = Int64.sub (Papi.Timer.thread_cpu_ns ()) cpu in
  List.map Int64.to_string [ Int64.sub (Papi.Timer.real_ns ()) real; cpu ]

exception Absent of string

let part name path =
  match Report.region (report name) (split '/' path) with
  | Some region -> region
  | None -> raise (Absent path)

let statistics report event =
  let runs = Array.to_list (Report.samples report event) in
  let summary =
    match Report.statistics report event with
    | Some s -> [ count (Some s.min); decimals 0 (Some s.median); count (Some s.max) ]
    | None -> [ "none"; "none"; "none" ]
  in
  (string_of_int (List.length runs) :: summary) @ List.map Int64.to_string runs

let parse_limits limits =
  let limit text = Scanf.sscanf text "%[^=]=%f" (fun event n -> (event, n)) in
  List.map limit (split ',' limits)

let comparison before after limits =
  let open Papi.Comparison in
  let comparison = make ~fail_over:(parse_limits limits) before after in
  string_of_int (List.length (failures comparison))
  :: List.map (fun change -> decimals 1 change.percent) (changes comparison)

let gate before after limits flags =
  let open Papi.Comparison in
  let compare = if List.mem "without-gc" flags then without_gc else make in
  let comparison = compare ~fail_over:(parse_limits limits) before after in
  let first = List.nth_opt (changes comparison) 0 in
  [ string_of_int (List.length (failures comparison));
    string_of_int (List.length (inconclusive comparison));
    decimals 1 (Option.bind first (fun change -> change.percent));
    String.concat "\n" (notes comparison) ]

let completeness report =
  let fields (gap : Report.Gap.t) = [ gap.what; gap.where; string_of_int gap.count ] in
  (if Report.complete report then "1" else "0")
  :: List.concat_map fields (Report.gaps report)

let choose_options scope domain flags =
  let flag name = List.mem name (split ',' flags) in
  let chosen =
    Papi.Options.make ?scope:(List.assoc_opt scope scopes)
      ?domain:(List.assoc_opt domain domains) ~skip_unavailable:(flag "skip")
      ~multiplex:(flag "multiplex") ~split_gc:(flag "gc") ()
  in
  options :=
    Some (if flag "descendants" then Papi.Options.descendants chosen else chosen)

(* The commands whose reply has no values. *)
let perform command =
  let options = !options and keep = Hashtbl.replace reports in
  match command with
  | [ "options"; scope; domain; flags ] -> choose_options scope domain flags
  | [ "create"; s ] ->
    Hashtbl.replace sets s
      (match options with Some o -> Papi.create_with o | None -> Papi.create ())
  | [ "open"; s; events ] ->
    Hashtbl.replace sets s (Papi.create_named ?options [ events ])
  | [ "destroy"; s ] -> Papi.destroy (set s)
  | [ "add"; s; name ] -> add (set s) name
  | [ "add-named"; s; name ] -> Papi.add_named (set s) name
  | [ "remove"; s; name ] -> Papi.remove_named (set s) name
  | [ "clear"; s ] -> Papi.cleanup (set s)
  | [ "start"; s ] -> Papi.start (set s)
  | [ "reset"; s ] -> Papi.reset (set s)
  | [ "scope"; r; events; w; n ] ->
    keep r (snd (Papi.measure ?options (split ',' events) (work w n)))
  | [ "profile"; r; events; warmup; w; n ] ->
    let warmup = int_of_string warmup in
    keep r (Papi.profile ?options ~warmup (split ',' events) (work w n))
  | [ "sample"; r; events; warmup; runs; budget; w; n ] ->
    let budget = Option.map (fun ms -> float ms /. 1000.) (unless_zero budget) in
    keep r
      (Papi.sample ?options ~warmup:(int_of_string warmup) ?runs:(unless_zero runs)
         ?budget (split ',' events) (work w n))
  | [ "settled"; r; events; runs; w; n ] ->
    keep r
      (Papi.sample ?options ~settle:true ~runs:(int_of_string runs) (split ',' events)
         (work w n))
  | "merge" :: r :: how :: parts ->
    let how = List.assoc how [ ("sum", `Sum); ("ranks", `Ranks); ("runs", `Runs) ] in
    keep r (Report.merge how (List.map report parts))
  | [ "hotspots"; r; event; period; w; n ] ->
    let event = if event = "" then None else Some event in
    keep r (snd (Papi.hotspots ?event ?period:(unless_zero period) (work w n)))
  | [ "process-hotspots"; r; event; period; w; n ] ->
    keep r (snd (Papi.hotspots_in ~event ?period:(unless_zero period) `Process (work w n)))
  | [ "regions-configure"; events ] ->
    Papi.configure_regions ?options (split ',' events)
  | [ "region-begin"; name ] -> Papi.region_begin name
  | [ "region-end"; name ] -> Papi.region_end name
  | [ "region"; name; w; n ] -> ignore (Papi.region name (work w n))
  | [ "regions"; r; reset ] -> keep r (Papi.regions ~reset:(reset = "1") ())
  | [ "save"; r; file ] -> Report.save (report r) file
  | [ "load"; r; file ] -> keep r (Report.load file)
  | _ -> failwith ("unknown command: " ^ String.concat " " command)

let answer = function
  | [ "work"; w; n ] -> [ string_of_int (work w n ()) ]
  | [ "events" ] -> table_events ()
  | [ "statuses" ] ->
    Papi.Status.(List.map (fun s -> Printf.sprintf "%s=%d" (name s) (code s)) all)
  | [ "describe"; spelling ] ->
    let event = Papi.Event_info.find ?options:!options spelling in
    [ event.name; Papi.Status.name event.status ]
  | [ "machine" ] ->
    List.map string_of_int [ Papi.hw_counters (); (Papi.Machine.info ()).cpus ]
  | [ "timers"; w; n ] -> timed (work w n)
  | [ "list"; s ] -> Papi.event_names (set s)
  | [ "stop"; s ] ->
    Papi.stop (set s);
    fill_int64s Papi.read_int64 (set s) (Papi.num_events (set s))
  | [ "read"; s; "f64"; length ] -> fill_floats Papi.read (set s) length
  | [ "accum"; s; "f64"; length ] -> fill_floats Papi.accum (set s) length
  | [ "read"; s; "i64"; length ] ->
    fill_int64s Papi.read_int64 (set s) (int_of_string length)
  | [ "accum"; s; "i64"; length ] ->
    fill_int64s Papi.accum_int64 (set s) (int_of_string length)
  | [ "origin"; s; index ] ->
    (match List.nth_opt (Papi.last_values (set s)) (int_of_string index) with
     | Some value -> origin value
     | None -> raise (Absent index))
  | [ "value"; r; path; event ] ->
    let value = Report.value (part r path) event in
    List.map count [ value.count; value.self; value.gc ] @ origin value
  | [ "calls"; r; path ] ->
    let info = Report.info (part r path) in
    List.map (or_none string_of_int) [ info.calls; info.discarded ]
  | [ "shape"; r ] ->
    let length parts = string_of_int (List.length (parts (report r))) in
    [ or_none (word scopes) (Report.info (report r)).scope; length Report.values;
      length Report.regions; length Report.threads ]
  | [ "statistics"; r; event ] -> statistics (report r) event
  | [ "metric"; r; key ] -> [ decimals 3 (Report.metric (report r) key) ]
  | [ "intervals"; r; event ] ->
    Report.intervals (report r)
    |> List.concat_map (fun (end_ns, part) ->
        [ Int64.to_string end_ns; count (Report.value part event).count ])
  | [ "hotspot"; r; index ] ->
    (match List.nth_opt (Report.hotspots (report r)) (int_of_string index) with
     | Some spot -> [ spot.symbol; decimals 0 (Some (100. *. spot.share)) ]
     | None -> raise (Absent index))
  | [ "line"; r; index ] ->
    (match List.nth_opt (Report.lines (report r)) (int_of_string index) with
     | Some l -> [ l.file; string_of_int l.line; l.function_; l.event; Int64.to_string l.count ]
     | None -> raise (Absent index))
  | [ "function"; r; index ] ->
    (match List.nth_opt (Report.functions (report r)) (int_of_string index) with
     | Some f ->
       [ f.name; f.module_; f.file; or_none string_of_int f.line;
         or_none string_of_int f.calls; Int64.to_string f.self_count;
         Int64.to_string f.count; f.event; word qualities f.quality ]
     | None -> raise (Absent index))
  | [ "compare-text"; before; after ] ->
    [ Papi.Comparison.(to_string (make (report before) (report after))) ]
  | [ "notes"; r ] -> [ String.concat "\n" (Report.notes (report r)) ]
  | [ "note"; r; index ] ->
    let note = List.nth (Report.typed_notes (report r)) (int_of_string index) in
    note.kind :: note.text
    :: List.map (fun (name, n) -> Printf.sprintf "%s=%Ld" name n) note.figures
  | [ "rows"; r ] ->
    let number = or_none string_of_int in
    Report.rows (report r)
    |> List.concat_map (fun (row : Report.Row.t) ->
        [ number row.rank; number row.tid; row.region; number row.calls; row.event;
          count row.count; count row.self; word qualities row.quality ])
  | [ "format"; r; format ] ->
    let format = List.assoc format [ ("text", `Text); ("json", `Json); ("csv", `Csv) ] in
    [ Report.to_string ~format (report r) ]
  | [ "compare"; before; after; limits ] ->
    comparison (report before) (report after) limits
  | "gate" :: before :: after :: limits :: flags ->
    gate (report before) (report after) limits flags
  | [ "complete"; r ] -> completeness (report r)
  | [ "environment"; r; name ] ->
    [ or_none Fun.id (List.assoc_opt name (Report.environment (report r))) ]
  | command -> perform command; []

let rec reply = function
  | "thread" :: fields -> Foreign.on_thread (fun () -> replies [] fields)
  | "fork" :: fields -> Foreign.in_child (fun () -> replies [] fields)
  | command ->
    match answer command with
    | values -> "ok" :: values
    | exception Papi.Error _ ->
      let status, message = Option.get (Papi.last_error ()) in
      [ "error"; Papi.Status.name status; message ]
    | exception Invalid_argument caller
      when List.mem (List.hd command) [ "read"; "accum" ] ->
      [ "error"; "EBUF"; caller ]
    | exception Absent what -> [ "error"; "EINVAL"; "there is no " ^ what ]

and replies reversed = function
  | [] -> reply (List.rev reversed)
  | ";;" :: rest ->
    let first = reply (List.rev reversed) in
    first @ (";;" :: replies [] rest)
  | field :: rest -> replies (field :: reversed) rest

let rec read_commands () =
  match input_line stdin with
  | line ->
    let command = List.map unescape (String.split_on_char '\t' line) in
    command :: read_commands ()
  | exception End_of_file -> []

let () =
  let commands = read_commands () in
  Papi.init ();
  Foreign.settle_heap ();
  commands
  |> List.iter (fun command ->
      print_endline (String.concat "\t" (List.map escape (reply command))))
