(* Gates a function against itself after unrelated live data has grown, and then
   with 5% more work. Its output is described in ../support/gate.py. *)

let profile size =
  let options = Papi.Options.make ~split_gc:true () in
  Papi.profile ~options ~collect:true [ "TOT_INS" ] @@ fun () ->
  List.init size (fun i -> i * 7919 mod 10007) |> List.sort compare

let show name comparison =
  let open Papi.Comparison in
  Printf.printf "%s %d %f\n" name
    (List.length (failures comparison))
    (Option.get (List.hd (changes comparison)).percent)

let () =
  let before = profile 3000 in
  let unrelated = Array.init 20_000 Option.some in
  let unchanged = profile 3000 in
  let more_work = profile 3150 in
  ignore (Sys.opaque_identity unrelated);
  let fail_over = [ ("TOT_INS", 2.) ] in
  show "unchanged" (Papi.Comparison.make ~fail_over before unchanged);
  show "unchanged-without-gc" (Papi.Comparison.without_gc ~fail_over before unchanged);
  show "more-work-without-gc" (Papi.Comparison.without_gc ~fail_over before more_work)
