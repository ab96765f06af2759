(* C functions from shared objects, and other plumbing below the language. *)

type symbol

external symbol : string -> string -> symbol = "foreign_symbol"
external work : symbol -> string -> int -> int = "foreign_work"

external raw_ns : symbol -> string -> string -> int -> float
  = "foreign_raw_ns"

(* The [workload_run] of a library, as in tests/support/workload.h. *)
let workload library =
  let run = symbol library "workload_run" in
  fun name amount -> work run name amount

(* Touches the minor heap and compacts, so that OCaml adds few page faults. *)
let settle_heap () =
  for _ = 1 to (Gc.get ()).minor_heap_size do
    ignore (Sys.opaque_identity (ref 0))
  done;
  Gc.full_major ()

(* Starts [f] on a thread, and gives the function that waits for its result. That
   also waits for the system thread's destructors, as [Thread.join] does not. *)
let spawn f =
  let task = ref "" and outcome = ref (Error Exit) in
  let body () =
    task := "/proc/" ^ Unix.readlink "/proc/thread-self";
    outcome := try Ok (f ()) with exn -> Error exn
  in
  let thread = Thread.create body () in
  fun () ->
    Thread.join thread;
    while Sys.file_exists !task do Unix.sleepf 0.0005 done;
    match !outcome with Ok result -> result | Error exn -> raise exn

let on_thread f = spawn f ()

let in_child (f : unit -> 'a) : 'a =
  let from_child, to_parent = Unix.pipe () in
  match Unix.fork () with
  | 0 ->
    let channel = Unix.out_channel_of_descr to_parent in
    (try output_value channel (f ()); flush channel
     with exn -> prerr_endline (Printexc.to_string exn));
    Unix._exit 0
  | child ->
    Unix.close to_parent;
    let channel = Unix.in_channel_of_descr from_child in
    let result = input_value channel in
    close_in channel;
    ignore (Unix.waitpid [] child);
    result

let open_descriptors () = Array.length (Sys.readdir "/proc/self/fd")

let resident_pages () =
  let channel = open_in "/proc/self/statm" in
  let line = input_line channel in
  close_in channel;
  Scanf.sscanf line "%_d %d" Fun.id
