module C = Papi_structs

type scope = [ `Thread | `Children | `Process | `Command ]
type domain = [ `User | `Kernel | `All ]
type t = C.Options.t

let scope_of_int number : scope option =
  match C.Scope.of_int (max 0 number) with
  | `Default -> None
  | #scope as scope -> Some scope

let domain_of_int number : domain option =
  match C.Domain.of_int number with
  | `Default -> None
  | #domain as domain -> Some domain

(* The core takes zero as "not given", so a zero that was given is refused. *)
let positive_or_zero caller what = function
  | None -> 0
  | Some number when number > 0 -> number
  | Some _ -> invalid_arg (Printf.sprintf "%s: %s must be positive" caller what)

let make ?scope ?domain ?pid ?(multiplex = false) ?(skip_unavailable = false)
    ?(split_gc = false) () =
  let pid = positive_or_zero "Papi.Options.make" "pid" pid in
  let bit wanted flag = if wanted then C.Flag.to_int flag else 0 in
  C.Options.make ()
    ~flags:
      (bit multiplex `Multiplex
       lor bit skip_unavailable `Skip_unavailable
       lor bit split_gc `Split_gc)
    ~scope:(Option.fold ~none:0 ~some:C.Scope.to_int scope)
    ~domain:(Option.fold ~none:0 ~some:C.Domain.to_int domain)
    ~pid:(Int64.of_int pid)

let descendants (options : t) =
  { options with flags = options.flags lor C.Flag.to_int `Descendants }

let split_gc (options : t) =
  { options with flags = options.flags lor C.Flag.to_int `Split_gc }

external collect : int -> unit = "papikit_ml_collect"

let () = Callback.register "papikit.collect" collect
