(* Names the stages of a job, and shows what each one costs. *)

let pipeline () =
  let numbers =
    Papi.region "generate" (fun () -> List.init 50_000 (fun _ -> Random.bits ()))
  in
  let sorted = Papi.region "sort" (fun () -> List.sort compare numbers) in
  Papi.region "render" (fun () -> List.rev_map string_of_int sorted)

let () =
  Papi.configure_regions [ "TASK_CLOCK"; "PAGE_FAULTS" ];
  for _ = 1 to 3 do
    ignore (Papi.region "pipeline" pipeline)
  done;
  Papi.Report.print (Papi.regions ())
