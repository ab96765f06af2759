type source = [ `Papi | `Perf | `Rusage | `Valgrind | `Mixed ]
type quality = [ `Exact | `Estimated | `Simulated | `Not_counted ]

(* value_stubs.c fills these fields by position. *)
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
