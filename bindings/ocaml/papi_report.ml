(* report_stubs.c makes [t], and fills these records by position. *)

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

external info : t -> info = "papikit_ml_report_info"
external values : t -> Papi_value.t list = "papikit_ml_report_values"
external metrics : t -> metric list = "papikit_ml_report_metrics"
external hotspots : t -> hotspot list = "papikit_ml_report_hotspots"
external regions : t -> t list = "papikit_ml_report_regions"
external threads : t -> t list = "papikit_ml_report_threads"
external notes : t -> string list = "papikit_ml_report_notes"
external find : string -> t -> string -> Papi_value.t = "papikit_ml_report_value"
external packed_samples : t -> string -> string = "papikit_ml_report_samples"
external render : style -> bool -> t -> string = "papikit_ml_report_format"
external write : style -> t -> string -> unit = "papikit_ml_report_save"
external load : string -> t = "papikit_ml_report_load"
external of_json : string -> t = "papikit_ml_report_of_json"
external is_colored : int -> bool = "papikit_ml_is_colored"

external statistics : t -> string -> statistics option
  = "papikit_ml_report_statistics"

external merge_array : [ `Sum | `Ranks | `Runs ] -> t array -> t
  = "papikit_ml_report_merge"

let value report event = find "Papi.Report.value" report event
let count report event = (find "Papi.Report.count" report event).count

let samples report event =
  let packed = packed_samples report event in
  Array.init (String.length packed / 8) (fun i ->
      String.get_int64_ne packed (8 * i))

let metric report key =
  metrics report
  |> List.find_map (fun m -> if m.key = key then Some m.figure else None)

let region report path =
  let inner name parent =
    List.find_opt (fun part -> (info part).name = name) (regions parent)
  in
  List.fold_left (fun at name -> Option.bind at (inner name)) (Some report) path

let merge how reports = merge_array how (Array.of_list reports)
let to_string ?(format = `Text) report = render format false report
let save ?(format = `Json) report path = write format report path

(* Shared with comparisons. *)

let pp_lines ppf text =
  let lines =
    match List.rev (String.split_on_char '\n' text) with
    | "" :: lines | lines -> List.rev lines
  in
  Format.fprintf ppf "@[<v>%a@]" Format.(pp_print_list pp_print_string) lines

let print_text render =
  print_string (render (is_colored 1));
  flush stdout

let pp ppf report = pp_lines ppf (to_string report)
let print report = print_text (fun color -> render `Text color report)
