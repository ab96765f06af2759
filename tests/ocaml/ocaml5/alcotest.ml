(* The little of Alcotest that the unit tests use: conda-forge has none for
   OCaml 5. A testable is just a printer, and values are compared with [=]. *)

let int = string_of_int
let bool = string_of_bool
let string = Printf.sprintf "%S"
let list show items = "[" ^ String.concat "; " (List.map show items) ^ "]"
let option show = Option.fold ~none:"None" ~some:show
let failf format = Printf.ksprintf failwith format

let check show what expected actual =
  if expected <> actual then
    failf "%s: expected %s, got %s" what (show expected) (show actual)

let check_raises what expected f =
  match f () with
  | () -> failf "%s: nothing was raised" what
  | exception exn -> check Printexc.to_string what expected exn

let test_case name `Quick f = (name, f)

let run _ suites =
  let passes (name, f) =
    match f () with
    | () -> Printf.printf "[OK] %s\n%!" name; true
    | exception exn ->
      Printf.printf "[FAIL] %s: %s\n%!" name (Printexc.to_string exn);
      false
  in
  let outcomes = List.map passes (List.concat_map snd suites) in
  if List.mem false outcomes then exit 1
