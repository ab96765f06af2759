(* The last argument is how many more iterations [changing] makes. *)

let[@inline never] rec steady sum rounds =
  if rounds = 0 then sum else steady ((sum * 31) + rounds) (rounds - 1)

let[@inline never] rec changing sum rounds =
  if rounds = 0 then sum else changing ((sum * 17) + rounds) (rounds - 1)

let () =
  let extra = int_of_string Sys.argv.(1) in
  let _, report = Papi.hotspots (fun () -> steady 1 2_000_000) in
  let hottest = List.hd (Papi.Report.functions report) in
  Printf.printf "%s %Ld\n" hottest.name hottest.self_count;
  ignore (Sys.opaque_identity (changing 1 (1000 + extra)))
