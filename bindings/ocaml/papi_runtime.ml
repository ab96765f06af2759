(* Tells the core what reports should record of OCaml's runtime. *)

external record : string -> string -> unit = "papikit_ml_environment_record"
external register_allocations : unit -> unit = "papikit_ml_register_allocations"

(* What is allocated between these two is left out of ALLOC_BYTES. *)
external begin_own_work : unit -> int = "papikit_ml_begin_own_work"
external end_own_work : int -> unit = "papikit_ml_end_own_work"

let runtime =
  match Sys.backend_type with
  | Native -> "OCaml " ^ Sys.ocaml_version
  | Bytecode -> "OCaml " ^ Sys.ocaml_version ^ " (bytecode)"
  | Other name -> "OCaml " ^ Sys.ocaml_version ^ " (" ^ name ^ ")"

let seed_is_random = Atomic.make false

(* A program may call Hashtbl.randomize at any time, and cannot undo it. So this
   runs before each report is made, and at exit, when regions are saved. *)
let record_hash_seed () =
  if Hashtbl.is_randomized () && not (Atomic.get seed_is_random) then begin
    record "hash_seed" "random";
    Atomic.set seed_is_random true
  end

let () =
  register_allocations ();
  record "runtime" runtime;
  record "hash_seed" "0";
  at_exit record_hash_seed
