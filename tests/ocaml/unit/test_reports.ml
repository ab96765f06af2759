open Expect
module Report = Papi.Report

let with_count count =
  Report.of_json
    (Printf.sprintf
       {|{"format": "papikit", "version": 1, "scope": "thread", "totals":
          {"TOT_INS": {"value": %Ld, "source": "papi", "domain": "user", "quality": "exact"},
           "TOT_CYC": {"value": 500, "source": "perf", "domain": "all", "quality": "exact"}}}|}
       count)

let with_file f =
  let path = Filename.temp_file "papikit" ".json" in
  Fun.protect ~finally:(fun () -> Sys.remove path) (fun () -> f path)

let contents () =
  let report = with_count 1000L in
  let cycles = Report.value report "cycles" in
  holds "origin" (cycles.source = Some `Perf && cycles.domain = Some `All);
  holds "scope" ((Report.info report).scope = Some `Thread);
  holds "no calls" ((Report.info report).calls = None);
  holds "ipc" (Report.metric report "ipc" = Some 2.);
  holds "no such metric" (Report.metric report "nonsense" = None);
  fails ENOEVNT "Papi.Report.count" (fun () -> Report.count report "BR_INS")

let all_64_bits () =
  with_file @@ fun path ->
  Report.save (with_count Int64.max_int) path;
  holds "count" (Report.count (Report.load path) "TOT_INS" = Some Int64.max_int)

let bad_files () =
  with_file @@ fun path ->
  fails ~status:EFORMAT EINVAL "Papi.Report.load" (fun () -> Report.load path);
  mentions path (last_message ());
  fails ~status:EIO ESYS "Papi.Report.save" (fun () ->
      Report.save (with_count 1L) (Filename.concat path "below a file"))

let formats () =
  let report = with_count 1000L in
  let text = Report.to_string report in
  mentions "TOT_INS" text;
  Alcotest.(check string) "pp" text (Format.asprintf "%a@." Report.pp report);
  mentions ",1000," (Report.to_string ~format:`Csv report);
  mentions "<html" (Report.to_string ~format:`Html report);
  mentions "<table" (Report.to_string ~format:`Html_table report)

let long_text_and_parts () =
  Papi.configure_regions faults;
  let names = List.init 500 (Printf.sprintf "r\xc3\xa9gion \"%03d\"") in
  List.iter (fun name -> Papi.region name (fun () -> touch 1)) names;
  let json = Report.to_string ~format:`Json (Papi.regions ~reset:true ()) in
  let parts = Report.regions (Report.of_json json) in
  Gc.compact ();
  ignore (Sys.opaque_identity (Report.of_json json));
  Alcotest.(check (list string)) "parts outlive their parent" names
    (List.sort compare (List.map (fun part -> (Report.info part).name) parts))

let merging () =
  let reports = List.map with_count [ 10L; 30L; 20L ] in
  holds "sum" (Report.count (Report.merge `Sum reports) "TOT_INS" = Some 60L);
  holds "runs"
    (Report.samples (Report.merge `Runs reports) "TOT_INS" = [| 10L; 30L; 20L |]);
  fails EINVAL "Papi.Report.merge" (fun () -> Report.merge `Sum [])

let comparing () =
  let open Papi.Comparison in
  let gate limit =
    make ~fail_over:[ ("instructions", limit) ] (with_count 1000L) (with_count 1050L)
  in
  Alcotest.(check int) "within the limit" 0 (List.length (failures (gate 5.1)));
  Alcotest.(check int) "changes" 2 (List.length (changes (gate 2.)));
  let change = List.hd (failures (gate 2.5)) in
  holds "change"
    (change.event = "TOT_INS" && change.before = Some 1000.
     && change.after = Some 1050. && change.limit = Some 2.5 && change.low = None
     && Float.round (Option.get change.percent) = 5.);
  mentions "|" (to_string ~format:`Markdown (gate 2.));
  with_file (fun path ->
      save (gate 2.) path;
      Alcotest.(check int) "saved"
        (String.length (to_string ~format:`Json (gate 2.))) (Unix.stat path).st_size);
  fails ~status:EMISMATCH ECOMBO "Papi.Comparison.make" (fun () ->
      make (with_count 1L) (snd (Papi.measure faults ignore)));
  invalid "Papi.Comparison.make: confidence must be between 0 and 1" (fun () ->
      make ~confidence:0. (with_count 1L) (with_count 1L))

(* A report of instructions, given its value's fields and any other keys. *)
let saved ?(others = "") fields =
  Report.of_json
    (Printf.sprintf
       {|{"format": "papikit", "version": 1, "scope": "thread", %s "totals":
          {"TOT_INS": {%s, "source": "papi", "domain": "user", "quality": "exact"}}}|}
       others fields)

let amounts () =
  let energy = saved {|"value": 2.25, "unit": "Joules"|} in
  holds "whole" (Report.amount energy "TOT_INS" = Some (2.25, "Joules"));
  holds "rounded" (Report.count energy "TOT_INS" = Some 2L)

let gaps () =
  let lacking =
    saved {|"value": 5|}
      ~others:{|"gaps": [{"what": "call", "where": "regions", "region": "a/b",
                          "count": 3, "reason": "lost"}],|}
  in
  let whole = saved {|"value": 5|} in
  holds "complete" (Report.complete whole && Report.gaps whole = []);
  holds "incomplete" (not (Report.complete lacking));
  let fields { Report.Gap.what; where; region; count; reason } =
    [ what; where; region; string_of_int count; reason ]
  in
  Alcotest.(check (list string)) "gap" [ "call"; "regions"; "a/b"; "3"; "lost" ]
    (List.concat_map fields (Report.gaps lacking));
  fails ~status:EMISMATCH ECOMBO "Papi.Comparison.make" (fun () ->
      Papi.Comparison.make ~fail_over:[ ("TOT_INS", 2.) ] whole lacking)

let evidence () =
  let open Papi.Comparison in
  let runs libc gc counts =
    let others = Printf.sprintf {|"environment": {"libc": "%s"},|} libc in
    let run count = saved ~others (Printf.sprintf {|"value": %d, "gc": %d|} count gc) in
    Report.merge `Runs (List.map run counts)
  in
  let before = runs "old libc" 10 [ 110; 140; 80 ] in
  let after = runs "new libc" 20 [ 130; 160; 100 ] in
  let fail_over = [ ("TOT_INS", 2.) ] in
  let comparison = without_gc ~fail_over before after in
  holds "no failure" (failures comparison = []);
  let detail = List.hd (inconclusive comparison) in
  holds "its change" (changes comparison = [ detail.change ]);
  holds "means" (detail.change.before = Some 100. && detail.change.after = Some 110.);
  holds "shares" (detail.gc_before = Some 10. && detail.gc_after = Some 20.);
  between "runs needed" 4 max_int (Option.get detail.runs_needed);
  between "shift" 9 11 (truncate (Option.get detail.shift));
  between "p-value in percent" 6 100 (truncate (100. *. Option.get detail.p_value));
  mentions "new libc" (String.concat "\n" (notes comparison));
  let plain = make before after in
  holds "no limit" (inconclusive plain = []);
  holds "no shares" (List.map (fun (d : Detail.t) -> d.gc_after) (details plain) = [ None ]);
  fails ~status:EMISMATCH ECOMBO "Papi.Comparison.without_gc" (fun () ->
      without_gc ~fail_over (with_count 1L) (with_count 1L))

let machine () =
  let info = Papi.Machine.info () in
  Alcotest.(check int) "counters" (Papi.hw_counters ()) info.hardware_counters;
  between "cpus" 1 8192 info.cpus;
  mentions info.libpapi_version (Papi.Machine.doctor ());
  holds "JSON" ((Papi.Machine.doctor ~format:`Json ()).[0] = '{');
  let cpu = List.hd (Papi.Component.all ()) in
  Alcotest.(check string) "first component" "perf_event" cpu.name;
  if Sys.getenv "LIBPAPI_OBSTACLE" = "" then begin
    holds "enabled" (cpu.disabled = None);
    holds "native events"
      (List.mem "perf::PAGE-FAULTS" (Papi.Component.native_events cpu))
  end

let event_information () =
  let open Papi.Event_info in
  let event = find "page-faults" in
  holds "faults" (event.name = "PAGE_FAULTS" && event.number = Some 1003);
  holds "they count" (event.status = OK && List.mem event (available ()));
  Alcotest.(check int) "the table" 117 (List.length (all ()));
  Alcotest.(check string) "pp_event" "TOT_CYC: "
    (String.sub (Format.asprintf "%a" Papi.pp_event TOT_CYC) 0 9);
  fails ENOEVNT "Papi.Event_info.find" (fun () -> find "TOT_INZ")

let timers () =
  let microseconds clock f =
    let before = clock () in
    ignore (f ());
    Int64.(to_int (sub (clock ()) before)) / 1000
  in
  let spin () = work "spin" 5000 and sleep () = work "sleep" 20 in
  between "thread" 4999 max_int (microseconds Papi.Timer.thread_cpu_ns spin);
  between "process" 4999 max_int (microseconds Papi.Timer.process_cpu_ns spin);
  between "wall" 20_000 max_int (microseconds Papi.Timer.real_ns sleep);
  between "sleep is free" 0 19_000 (microseconds Papi.Timer.thread_cpu_ns sleep)

let cases = [
  case "contents" contents;
  case "all 64 bits" all_64_bits;
  case "bad files" bad_files;
  case "formats" formats;
  case "long text, and parts" long_text_and_parts;
  case "merging" merging;
  case "comparing" comparing;
  case "amounts" amounts;
  case "gaps" gaps;
  case "evidence" evidence;
  case "the machine" machine;
  case "event information" event_information;
  case "timers" timers;
]
