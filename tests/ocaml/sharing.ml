(* Usage: sharing NEIGHBOUR ROUNDS. Counts 200 pages again and again beside other
   users of libpapi, and prints a label and the count, or the status, each time. *)

let neighbour = Foreign.workload Sys.argv.(1)
let touch () = ignore (neighbour "touch" 200)
let show label count = Printf.printf "%s %d\n" label count

let ours label f =
  match Papi.with_named_counters [ "PAGE_FAULTS" ] f with
  | (), counts -> show label (Int64.to_int counts.(0))
  | exception Papi.Error _ ->
    show label (Papi.Status.code (fst (Option.get (Papi.last_error ()))))

let () =
  Foreign.settle_heap ();
  for _ = 1 to int_of_string Sys.argv.(2) do
    show "libpapi" (neighbour "libpapi" 200);
    ours "ours" touch;
    show "core" (neighbour "core" 200);
    ours "around" (fun () -> show "core" (neighbour "core" 200));
    Papi.shutdown ();
    show "libpapi" (neighbour "libpapi" 200);
    ours "ours" touch;
    ignore (neighbour "PAPI_shutdown" 0);
    ours "ours" touch;
    ours "interrupted" (fun () -> touch (); ignore (neighbour "PAPI_shutdown" 0));
    ours "ours" touch
  done
