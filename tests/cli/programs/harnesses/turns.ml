(* A suite for OCaml's benchmark, which prints the nanoseconds of one call. *)
let turn turns =
  for i = 1 to turns do
    ignore (Sys.opaque_identity i)
  done

let () =
  Benchmark.latencyN ~style:Nil 2000L [ ("base", turn, 10000); ("more", turn, 10300) ]
  |> List.iter (fun (name, times) ->
      let { Benchmark.utime; iters; _ } = List.hd times in
      Printf.printf "%s %f\n" name (utime *. 1e9 /. Int64.to_float iters))
