module C = Papi_structs

type source = [ `Papi | `Perf | `Rusage | `Valgrind | `Mixed | `Runtime ]
type quality = [ `Exact | `Estimated | `Simulated | `Not_counted ]

type t = {
  event : string;
  count : int64 option;
  self : int64 option;
  gc : int64 option;
  overhead : int64 option;
  source : source option;
  domain : Papi_options.domain option;
  quality : quality;
  share : float option;
  reason : string;
}

(* The core's ways to say "none". *)
let counted count = if Int64.equal count Int64.min_int then None else Some count
let unless_nan number = if Float.is_nan number then None else Some number
let unless_empty text = if text = "" then None else Some text

let source_of_int number : source option =
  match C.Source.of_int number with
  | `None -> None
  | #source as source -> Some source

let of_c (c : C.Value.t) = {
  event = c.event;
  count = counted c.count;
  self = counted c.self;
  gc = counted c.gc;
  overhead = counted c.overhead;
  source = source_of_int c.source;
  domain = Papi_options.domain_of_int c.domain;
  quality = C.Quality.of_int c.quality;
  share = unless_nan c.share;
  reason = c.reason;
}
