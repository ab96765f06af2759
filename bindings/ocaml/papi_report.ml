module C = Papi_structs

type t

type info = {
  name : string;
  scope : Papi_options.scope option;
  elapsed_ns : int64 option;
  calls : int option;
  discarded : int option;
  runs : int option;
  rank : int option;
  pid : int option;
  tid : int option;
  lost_samples : int option;
}

type statistics = {
  min : int64;
  max : int64;
  median : float;
  mean : float;
  stddev : float option;
}

type metric = { key : string; figure : float; units : string; beside : string }
type hotspot = { symbol : string; file : string; hits : int; share : float }
type style = [ `Text | `Json | `Csv | `Html | `Html_table ]

module Function = struct
  type t = {
    name : string;
    module_ : string;
    file : string;
    line : int option;
    calls : int option;
    self_count : int64;
    count : int64;
    event : string;
    quality : Papi_value.quality;
  }
end

module Line = struct
  type t = { file : string; line : int; function_ : string; event : string; count : int64 }
end

module Gap = struct
  type t = {
    what : string;
    where : string;
    region : string;
    count : int;
    reason : string;
  }
end

module Note = struct
  type t = { kind : string; text : string; figures : (string * int64) list }
end

module Row = struct
  type t = {
    rank : int option;
    pid : int option;
    tid : int option;
    thread : string;
    region : string;
    calls : int option;
    elapsed_ns : int64 option;
    event : string;
    count : int64 option;
    self : int64 option;
    gc : int64 option;
    overhead : int64 option;
    source : Papi_value.source option;
    domain : Papi_options.domain option;
    quality : Papi_value.quality;
  }
end

external describe : t -> C.Result_info.t = "papikit_ml_report_describe"
external find : string -> t -> string -> int = "papikit_ml_report_find"
external value_at : t -> int -> C.Value.t = "papikit_ml_report_value"
external metric_at : t -> int -> C.Metric.t = "papikit_ml_report_metric"
external hotspot_at : t -> int -> C.Hotspot.t = "papikit_ml_report_hotspot"
external function_at : t -> int -> C.Function.t = "papikit_ml_report_function"
external line_at : t -> int -> C.Line.t = "papikit_ml_report_line"
external gap_at : t -> int -> C.Gap.t = "papikit_ml_report_gap"
external setting_at : t -> int -> C.Setting.t = "papikit_ml_report_environment"
external region_at : t -> int -> t = "papikit_ml_report_region"
external thread_at : t -> int -> t = "papikit_ml_report_thread"
external interval_at : t -> int -> t = "papikit_ml_report_interval"
external note_at : t -> int -> string = "papikit_ml_report_note"
external note_kind : t -> int -> string = "papikit_ml_report_note_kind"
external figure_name : t -> int -> int -> string = "papikit_ml_report_figure_name"
external figure : t -> int -> string -> int64 = "papikit_ml_report_figure"
external row_array : t -> C.Row.t array = "papikit_ml_report_rows"
external fill_samples : t -> int -> bytes -> unit = "papikit_ml_report_samples"
external merge_array : int -> t array -> t = "papikit_ml_report_merge"
external render : int -> bool -> t -> string = "papikit_ml_report_format"
external write : int -> t -> string -> unit = "papikit_ml_report_save"
external load : string -> t = "papikit_ml_report_load"
external of_json : string -> t = "papikit_ml_report_of_json"
external is_colored : int -> bool = "papikit_ml_is_colored"

external statistics_at : t -> int -> C.Statistics.t
  = "papikit_ml_report_statistics"

let number n = if n < 0L then None else Some (Int64.to_int n)

let info report =
  let c = describe report in
  {
    name = c.name;
    scope = Papi_options.scope_of_int c.scope;
    elapsed_ns = (if c.elapsed_ns < 0L then None else Some c.elapsed_ns);
    calls = number c.calls;
    discarded = number c.discarded;
    runs = number c.runs;
    rank = number c.rank;
    pid = number c.pid;
    tid = number c.tid;
    lost_samples = number c.lost_samples;
  }

let regions report = List.init (describe report).regions (region_at report)
let threads report = List.init (describe report).threads (thread_at report)
let notes report = List.init (describe report).notes (note_at report)

let typed_notes report =
  List.init (describe report).notes @@ fun index ->
  let rec figures position =
    match figure_name report index position with
    | "" -> []
    | name -> (name, figure report index name) :: figures (position + 1)
  in
  { Note.kind = note_kind report index; text = note_at report index; figures = figures 0 }

let row_of_c (c : C.Row.t) =
  let open Papi_value in
  {
    Row.rank = number c.rank;
    pid = number c.pid;
    tid = number c.tid;
    thread = c.thread;
    region = c.region;
    calls = number c.calls;
    elapsed_ns = counted c.elapsed_ns;
    event = c.event;
    count = counted c.value;
    self = counted c.self;
    gc = counted c.gc;
    overhead = counted c.overhead;
    source = source_of_int c.source;
    domain = Papi_options.domain_of_int c.domain;
    quality = C.Quality.of_int c.quality;
  }

let rows report = Array.to_list (Array.map row_of_c (row_array report))

let intervals report =
  List.init (describe report).intervals @@ fun index ->
  let interval = interval_at report index in
  ((describe interval).end_ns, interval)

let values report =
  List.init (describe report).values @@ fun index ->
  Papi_value.of_c (value_at report index)

let metrics report =
  List.init (describe report).metrics @@ fun index ->
  let c = metric_at report index in
  { key = c.name; figure = c.value; units = c.unit; beside = c.event }

let hotspots report =
  List.init (describe report).hotspots @@ fun index ->
  let c = hotspot_at report index in
  let hits = Int64.to_int c.samples in
  { symbol = c.function_; file = c.module_; hits; share = c.share }

let functions report =
  List.init (describe report).functions @@ fun index ->
  let c = function_at report index in
  {
    Function.name = c.name;
    module_ = c.module_;
    file = c.file;
    line = number c.line;
    calls = number c.calls;
    self_count = c.self_count;
    count = c.count;
    event = c.event;
    quality = C.Quality.of_int c.quality;
  }

let lines report =
  List.init (describe report).lines @@ fun index ->
  let c = line_at report index in
  {
    Line.file = c.file;
    line = Int64.to_int c.line;
    function_ = c.function_;
    event = c.event;
    count = c.count;
  }

let complete report = (describe report).complete <> 0L

let gaps report =
  List.init (describe report).gaps @@ fun index ->
  let { C.Gap.what; where; region; count; reason; _ } = gap_at report index in
  { Gap.what; where; region; count = Int64.to_int count; reason }

let environment report =
  List.init (describe report).environment @@ fun index ->
  let c = setting_at report index in
  (c.name, c.value)

let value report event =
  Papi_value.of_c (value_at report (find "Papi.Report.value" report event))

let count report event =
  let index = find "Papi.Report.count" report event in
  Papi_value.counted (value_at report index).count

let amount report event =
  let c = value_at report (find "Papi.Report.amount" report event) in
  Option.map (fun amount -> (amount, c.unit)) (Papi_value.unless_nan c.amount)

let statistics report event =
  match statistics_at report (find "Papi.Report.statistics" report event) with
  | { runs = 0; _ } -> None
  | { min; max; median; mean; stddev; _ } ->
    Some { min; max; median; mean; stddev = Papi_value.unless_nan stddev }

let samples report event =
  let index = find "Papi.Report.samples" report event in
  let runs = (statistics_at report index).runs in
  let packed = Bytes.create (8 * runs) in
  if runs > 0 then fill_samples report index packed;
  Array.init runs (fun run -> Bytes.get_int64_ne packed (8 * run))

let metric report key =
  metrics report
  |> List.find_map (fun m -> if m.key = key then Some m.figure else None)

let region report path =
  let inner name parent =
    List.find_opt (fun part -> (describe part).name = name) (regions parent)
  in
  List.fold_left (fun at name -> Option.bind at (inner name)) (Some report) path

let merge how reports = merge_array (C.Merge.to_int how) (Array.of_list reports)

let to_string ?(format = `Text) report =
  render (C.Format.to_int format) false report

let save ?(format = `Json) report path =
  write (C.Format.to_int format) report path

(* Shared with comparisons. *)

let pp_lines ppf text =
  let lines =
    match List.rev (String.split_on_char '\n' text) with
    | "" :: lines | lines -> List.rev lines
  in
  Format.fprintf ppf "@[<v>%a@]" Format.(pp_print_list pp_print_string) lines

let print_text render subject =
  print_string (render (C.Format.to_int `Text) (is_colored 1) subject);
  flush stdout

let pp ppf report = pp_lines ppf (to_string report)
let print report = print_text render report
