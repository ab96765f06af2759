(* [f ()], with [suspend] before each effect that leaves it and [resume] after.
   The effect goes on to its own handler, whose answer or exception comes back. *)

open Effect.Deep

let intercept ~suspend ~resume f =
  let pass_on performed k =
    suspend ();
    match Effect.perform performed with
    | answer -> resume (); continue k answer
    | exception exn ->
      let backtrace = Printexc.get_raw_backtrace () in
      resume ();
      discontinue_with_backtrace k exn backtrace
  in
  try_with f () { effc = (fun performed -> Some (pass_on performed)) }
