(* What a program that links Async gets. The types have the layout of its Ivar. *)

type 'a cell = Empty | Full of 'a
type 'a ivar = { mutable cell : 'a cell } [@@warning "-69"]

let faults = [ "PAGE_FAULTS" ]

let is_noted f =
  Papi.Report.typed_notes (snd (Papi.measure faults f))
  |> List.exists (fun (note : Papi.Report.Note.t) -> note.kind = "lazy-result")

let () =
  assert (is_noted (fun () -> { cell = Empty }));
  assert (not (is_noted (fun () -> { cell = Full 0 })));
  assert (not (is_noted (fun () -> Ok ())));
  Papi.configure_regions faults;
  List.iter (fun step -> step "job") Papi.[ region_begin; region_begin; region_end; region_end ];
  assert (not (Papi.Report.complete (Papi.regions ())));
  print_endline "checked"
