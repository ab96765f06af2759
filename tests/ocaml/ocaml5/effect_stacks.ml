(* A fiber that yields, outgrows its stack, and ends with an exception. *)
open Effect.Deep

type _ Effect.t += Yield : unit Effect.t

let[@inline never] burn () =
  for i = 1 to 2000 do
    ignore (Sys.opaque_identity i)
  done

let[@inline never] rec deep n = if n = 0 then (burn (); 0) else 1 + deep (n - 1)

let[@inline never] fiber () =
  for _ = 1 to 20 do
    Effect.perform Yield;
    burn ()
  done;
  ignore (deep 300);
  raise Exit

let[@inline never] handler k =
  burn ();
  continue k ()

let effc (type a) : a Effect.t -> ((a, unit) continuation -> unit) option = function
  | Yield -> Some handler
  | _ -> None

let[@inline never] run () =
  (try try_with fiber () { effc } with Exit -> burn ());
  ignore (Sys.opaque_identity 0)

let () = run ()
