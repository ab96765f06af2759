(* OCaml 4 has no effects, so nothing can suspend [f]. *)

let intercept ~suspend:_ ~resume:_ f = f ()
