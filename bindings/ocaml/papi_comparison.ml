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

module Detail = struct
  type t = {
    change : change;
    inconclusive : bool;
    runs_needed : int option;
    shift : float option;
    p_value : float option;
    gc_before : float option;
    gc_after : float option;
  }
end

type style = [ `Text | `Json | `Markdown | `Html ]

external compare_reports :
  string -> C.Compare_options.t -> Papi_report.t -> Papi_report.t -> t
  = "papikit_ml_compare"

external describe : t -> C.Comparison_info.t = "papikit_ml_comparison_describe"
external change_at : t -> int -> C.Change.t = "papikit_ml_comparison_change"
external note_at : t -> int -> string = "papikit_ml_comparison_note"
external render : int -> bool -> t -> string = "papikit_ml_comparison_format"
external write : int -> t -> string -> unit = "papikit_ml_comparison_save"

let limit_list limits =
  let limit (event, percent) = Printf.sprintf "%s=%.17g" event percent in
  String.concat "," (List.map limit limits)

let compare_as caller flags ?confidence ?(fail_over = []) before after =
  (match confidence with
   | Some level when not (level > 0. && level < 1.) ->
     invalid_arg (caller ^ ": confidence must be between 0 and 1")
   | _ -> ());
  let fail_over = limit_list fail_over in
  let how = C.Compare_options.make ?confidence ~fail_over ~flags () in
  compare_reports caller how before after

let make = compare_as "Papi.Comparison.make" 0

let without_gc =
  compare_as "Papi.Comparison.without_gc" (C.Compare_flag.to_int `Without_gc)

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

let detail_of_c (c : C.Change.t) : Detail.t =
  let number = Papi_value.unless_nan in
  {
    change = change_of_c c;
    inconclusive = c.inconclusive <> 0;
    runs_needed = (if c.runs_needed > 0 then Some c.runs_needed else None);
    shift = number c.shift;
    p_value = number c.p_value;
    gc_before = number c.gc_before;
    gc_after = number c.gc_after;
  }

let details comparison =
  List.init (describe comparison).changes @@ fun index ->
  detail_of_c (change_at comparison index)

let changes comparison =
  List.init (describe comparison).changes @@ fun index ->
  change_of_c (change_at comparison index)

let failures comparison = List.filter (fun c -> c.failed) (changes comparison)

let inconclusive comparison =
  List.filter (fun (d : Detail.t) -> d.inconclusive) (details comparison)

let notes comparison = List.init (describe comparison).notes (note_at comparison)

let to_string ?(format = `Text) comparison =
  render (C.Format.to_int format) false comparison

let save ?(format = `Json) comparison path =
  write (C.Format.to_int format) comparison path

let pp ppf comparison = Papi_report.pp_lines ppf (to_string comparison)
let print comparison = Papi_report.print_text render comparison
