(* Checks a function that allocates. Its arguments are described in
   ../support/baselines.py. *)

let[@inline never] steady size =
  let items = ref [] in
  for i = 1 to size do items := Some i :: !items done;
  !items

let[@inline never] growing size =
  let items = ref [] in
  for i = 1 to size do items := Some i :: !items done;
  !items

let () =
  let number index = int_of_string Sys.argv.(index) in
  let extra = number 1 and limit = float_of_int (number 3) in
  let earlier = List.init (number 2) string_of_int in
  let work () = (steady 50_000, growing (50_000 + extra)) in
  match
    Papi.Baseline.check ~fail_over:[ ("TOT_INS", limit) ] ~accept:(number 4 = 1) "lists" work
  with
  | () -> ignore (Sys.opaque_identity earlier)
  | exception failure -> print_endline (Printexc.to_string failure); exit 1
