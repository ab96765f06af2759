(* An exception that is raised by a jump, and caught one call up. *)
let[@inline never] probe x = if x land 1 = 0 then raise_notrace Exit else x
let[@inline never] lookup x = try 1 + probe x with Exit -> 0

let[@inline never] batch n =
  let sum = ref 0 in
  for i = 1 to n do
    sum := !sum + lookup (2 * i)
  done;
  !sum

let () = ignore (Sys.opaque_identity (batch 50_000))
