type t

(* comparison_stubs.c fills these fields by position. *)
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
  float option -> string -> Papi_report.t -> Papi_report.t -> t
  = "papikit_ml_compare"

external change_array : t -> change array = "papikit_ml_comparison_changes"
external render : style -> bool -> t -> string = "papikit_ml_comparison_format"
external write : style -> t -> string -> unit = "papikit_ml_comparison_save"

let make ?confidence ?(fail_over = []) before after =
  (match confidence with
   | Some level when not (level > 0. && level < 1.) ->
     invalid_arg "Papi.Comparison.make: confidence must be between 0 and 1"
   | _ -> ());
  let limit (event, percent) = Printf.sprintf "%s=%.17g" event percent in
  let limits = String.concat "," (List.map limit fail_over) in
  compare_reports confidence limits before after

let changes comparison = Array.to_list (change_array comparison)
let failures comparison = List.filter (fun c -> c.failed) (changes comparison)
let to_string ?(format = `Text) comparison = render format false comparison
let save ?(format = `Json) comparison path = write format comparison path
let pp ppf comparison = Papi_report.pp_lines ppf (to_string comparison)

let print comparison =
  Papi_report.print_text (fun color -> render `Text color comparison)
