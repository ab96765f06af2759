(* ALLOC_BYTES beside Gc.allocated_bytes. With an argument, it checks a baseline instead. *)

let bytes f =
  match Papi.with_named_counters [ "ALLOC_BYTES" ] f with
  | _, [| count |] -> Int64.to_int count
  | _ -> assert false

(* Small and large blocks, over many collections. *)
let work () =
  for i = 1 to 300 do
    ignore (Sys.opaque_identity (List.init 5000 Fun.id, Array.make (1000 + i) 0))
  done

let by_the_runtime f =
  let before = Gc.allocated_bytes () in
  f ();
  int_of_float (Gc.allocated_bytes () -. before)

(* In bytecode, each mention of [ignore] as a value allocates a closure. *)
let nothing () = ()
let nested () = ignore (bytes ignore); Papi.region "inner" ignore

let compare_with_runtime () =
  let names = [ "ALLOC_BYTES" ] in
  let inner () =
    ignore (Papi.with_named_counters names nothing);
    ignore (Papi.with_named_counters [ "ALLOC_BYTES"; "PAGE_FAULTS" ] nothing)
  in
  nested ();
  let refused =
    match Papi.with_named_counters [ "ALLOC_COUNT" ] ignore with
    | _ -> 0
    | exception Papi.Error _ -> 1
  in
  let expected = by_the_runtime work - by_the_runtime ignore in
  let empty = bytes ignore in
  let around = snd (Papi.with_named_counters names inner) in
  Printf.printf "%d %d %d %Ld %d\n" (bytes work) expected empty around.(0) refused

(* The same work, in one buffer or in a new one at each step. *)
let check_baseline is_wasteful =
  Papi.Baseline.check "buffers" (fun () ->
      let buffer = ref (Bytes.create 5000) and sum = ref 0 in
      for i = 1 to 2600 do
        if is_wasteful && i mod 100 = 0 then buffer := Bytes.create 500_000;
        for j = 0 to 99 do
          Bytes.set !buffer j 'x';
          sum := !sum + (i * j)
        done
      done;
      !sum)

let () =
  match Sys.argv with
  | [| _; how |] -> check_baseline (how = "wasteful")
  | _ -> compare_with_runtime ()
