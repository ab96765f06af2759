(* Reference cycles and real ones, through the event sets of ocaml-papi. *)

let rec fibonacci n = if n < 2 then n else fibonacci (n - 1) + fibonacci (n - 2)

let () =
  Papi.simulate ();
  Papi.init ();
  let set = Papi.create () and counts = Array.make 2 0. in
  Papi.add set REF_CYC;
  Papi.add set TOT_CYC;
  Papi.start set;
  ignore (Sys.opaque_identity (fibonacci 25));
  Papi.read set counts;
  Papi.stop set;
  Papi.cleanup set;
  Papi.destroy set;
  Printf.printf "REF_CYC %.0f\nTOT_CYC %.0f\n" counts.(0) counts.(1)
