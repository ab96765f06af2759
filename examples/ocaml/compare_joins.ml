(* Samples two ways to join strings, and asks whether the difference is real. *)

let words = List.init 2_000 string_of_int
let by_appending () = List.fold_left ( ^ ) "" words
let by_concat () = String.concat "" words

let () =
  let sample = Papi.sample ~warmup:2 ~runs:30 [ "TASK_CLOCK" ] in
  let before = sample by_appending in
  let after = sample by_concat in
  Papi.Comparison.(print (make before after))
