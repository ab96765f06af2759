(* Keeps what runs while a measurement waits out of its counts. *)

type task

external create : bool -> task = "papikit_ml_task_create"
external resume : task -> unit = "papikit_ml_task_resume"
external suspend : task -> unit = "papikit_ml_task_suspend"
external free : task -> unit = "papikit_ml_task_free"

(* Fibers *)

(* Whether an effect could suspend the caller with no task to hear of it. *)
external in_unfollowed_fiber : unit -> bool = "papikit_ml_in_unfollowed_fiber"
[@@noalloc]

external mark_fiber_followed : unit -> unit = "papikit_ml_mark_fiber_followed"
[@@noalloc]

(* The sets and regions that [f] starts count only while [f] runs. *)
let follow f =
  let task = create true in
  resume task;
  match
    Papi_effects.intercept
      ~suspend:(fun () -> suspend task)
      ~resume:(fun () -> resume task)
      (fun () -> mark_fiber_followed (); f ())
  with
  | result -> free task; result
  | exception exn ->
    let backtrace = Printexc.get_raw_backtrace () in
    free task;
    Printexc.raise_with_backtrace exn backtrace

(* Calls made of steps *)

module Region_call = struct
  type state = Unbegun | Open | Finishing | Finished
  type t = { name : string; task : task; mutable state : state; mutable steps : int }

  external begin_region : string -> string -> unit = "papikit_ml_region_begin"
  external end_region : string -> unit = "papikit_ml_region_end"

  (* Makes a task, or none, the one whose step this thread is in, and gives the
     one before. A step can wake another call's, which must not nest in it. *)
  external swap_step : task option -> task option = "papikit_ml_swap_step"

  let start name = { name; task = create false; state = Unbegun; steps = 0 }

  let leave call earlier () =
    call.steps <- call.steps - 1;
    if call.state = Finishing && call.steps = 0 then begin
      call.state <- Finished;
      end_region call.name
    end;
    ignore (swap_step earlier)

  let counted_step call f =
    let earlier = ref (swap_step (Some call.task)) in
    call.steps <- call.steps + 1;
    Fun.protect ~finally:(fun () -> leave call !earlier ()) @@ fun () ->
    if call.state = Unbegun then begin
      begin_region "Papi.Region_call.step" call.name;
      call.state <- Open
    end;
    Papi_effects.intercept f
      ~suspend:(fun () -> ignore (swap_step !earlier))
      ~resume:(fun () -> earlier := swap_step (Some call.task))

  let step call f = if call.state = Finished then f () else counted_step call f

  let finish call =
    step call (fun () -> if call.state = Open then call.state <- Finishing)
end
