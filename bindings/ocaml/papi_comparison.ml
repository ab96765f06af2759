module C = Papi_structs

type t

type change = {
  region : string;
  event : string;
  statement : string;
  failed : bool;
  before : float option;
  after : float option;
  percent : float option;
  low : float option;
  high : float option;
  limit : float option;
}

type style = [ `Text | `Json | `Markdown | `Html ]

external compare_reports :
  C.Compare_options.t -> Papi_report.t -> Papi_report.t -> t
  = "papikit_ml_compare"

external change_array : t -> C.Change.t array = "papikit_ml_comparison_changes"
external render : int -> bool -> t -> string = "papikit_ml_comparison_format"
external write : int -> t -> string -> unit = "papikit_ml_comparison_save"

let make ?confidence ?(fail_over = []) before after =
  (match confidence with
   | Some level when not (level > 0. && level < 1.) ->
     invalid_arg "Papi.Comparison.make: confidence must be between 0 and 1"
   | _ -> ());
  let limit (event, percent) = Printf.sprintf "%s=%.17g" event percent in
  let fail_over = String.concat "," (List.map limit fail_over) in
  compare_reports (C.Compare_options.make ?confidence ~fail_over ()) before after

let change_of_c (c : C.Change.t) =
  let number = Papi_value.unless_nan in
  {
    region = c.region;
    event = c.event;
    statement = c.statement;
    failed = c.failed <> 0;
    before = number c.before;
    after = number c.after;
    percent = number c.percent;
    low = number c.low;
    high = number c.high;
    limit = number c.limit;
  }

let changes comparison =
  Array.to_list (Array.map change_of_c (change_array comparison))

let failures comparison = List.filter (fun c -> c.failed) (changes comparison)

let to_string ?(format = `Text) comparison =
  render (C.Format.to_int format) false comparison

let save ?(format = `Json) comparison path =
  write (C.Format.to_int format) comparison path

let pp ppf comparison = Papi_report.pp_lines ppf (to_string comparison)
let print comparison = Papi_report.print_text render comparison
