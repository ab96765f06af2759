type scope = [ `Thread | `Children | `Process | `Command ]
type domain = [ `User | `Kernel | `All ]

(* value_stubs.c reads these fields by position. *)
type t = {
  scope : scope option;
  domain : domain option;
  pid : int;
  multiplex : bool;
  skip_unavailable : bool;
  split_gc : bool;
}

(* The core takes zero as "not given", so a zero that was given is refused. *)
let positive_or_zero caller what = function
  | None -> 0
  | Some number when number > 0 -> number
  | Some _ -> invalid_arg (Printf.sprintf "%s: %s must be positive" caller what)

let make ?scope ?domain ?pid ?(multiplex = false) ?(skip_unavailable = false)
    ?(split_gc = false) () =
  let pid = positive_or_zero "Papi.Options.make" "pid" pid in
  { scope; domain; pid; multiplex; skip_unavailable; split_gc }

external collect : int -> unit = "papikit_ml_collect"

let () = Callback.register "papikit.collect" collect
