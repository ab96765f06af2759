(* Usage: whole_program WORKLOAD [FILE]. Has regions for an outer tool to collect,
   or saves a profile of a block that allocates. *)

let work = Foreign.workload Sys.argv.(1)

let block () =
  List.init 20_000 (fun i -> i * 7919 mod 10007) |> List.sort compare

let () =
  if Array.length Sys.argv > 2 then
    let report = Papi.sample ~runs:2 ~collect:true [ "TOT_INS" ] block in
    Papi.Report.save report Sys.argv.(2)
  else
    for _ = 1 to 3 do
      Papi.region "solve" (fun () -> ignore (work "touch" 1000))
    done
