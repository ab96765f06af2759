(* Counts the default events while a table is filled, and prints them. *)

let fill () =
  let table = Hashtbl.create 16 in
  for i = 1 to 200_000 do
    Hashtbl.replace table i (string_of_int i)
  done;
  Hashtbl.length table

let () =
  let size, report = Papi.measure [] fill in
  Printf.printf "%d entries\n" size;
  Papi.Report.print report
