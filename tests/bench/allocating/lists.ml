(* Makes lists. Each line is the milliseconds of a counted turn, and of a plain one. *)

let work () =
  let began = Sys.time () in
  for _ = 1 to 2000 do
    ignore (Sys.opaque_identity (List.rev (List.init 1000 Option.some)))
  done;
  1000. *. (Sys.time () -. began)

let () =
  for _ = 1 to 40 do
    let counted, _ = Papi.with_named_counters [ "ALLOC_BYTES" ] work in
    Printf.printf "%f %f\n" counted (work ())
  done
