(* machine_stubs.c fills these records by position. *)

module Event_info = struct
  type t = {
    name : string;
    number : int option;
    description : string;
    status : Papi_errors.Status.t;
    reason : string;
    source : Papi_value.source option;
    domain : Papi_options.domain option;
    quality : Papi_value.quality;
  }

  external describe : string -> Papi_options.t option -> string -> t
    = "papikit_ml_describe_event"

  external name_at : int -> string = "papikit_ml_event_name_at"

  let find ?options name = describe "Papi.Event_info.find" options name

  let all ?options () =
    let next index =
      match name_at index with
      | "" -> None
      | name -> Some (describe "Papi.Event_info.all" options name, index + 1)
    in
    List.of_seq (Seq.unfold next 0)

  let available ?options () =
    List.filter (fun event -> event.status = OK) (all ?options ())
end

module Component = struct
  type t = {
    index : int;
    name : string;
    description : string;
    counters : int;
    disabled : string option;
  }

  external components : unit -> t array = "papikit_ml_components"
  external event_lines : int -> string = "papikit_ml_native_events"

  let all () = Array.to_list (components ())

  let native_events component =
    String.split_on_char '\n' (event_lines component.index)
    |> List.filter (( <> ) "")
end

module Machine = struct
  type t = {
    vendor : string;
    model : string;
    cpus : int;
    sockets : int;
    cores_per_socket : int;
    threads_per_core : int;
    max_mhz : int;
    virtualized : bool;
    hardware_counters : int;
    paranoid : int option;
    libpapi_version : string;
  }

  external info : unit -> t = "papikit_ml_machine"
  external diagnose : [ `Text | `Json ] -> string = "papikit_ml_doctor"

  let doctor ?(format = `Text) () = diagnose format
end

module Timer = struct
  external real_ns : unit -> int64 = "papikit_ml_real_ns"
  external thread_cpu_ns : unit -> int64 = "papikit_ml_thread_cpu_ns"
  external process_cpu_ns : unit -> int64 = "papikit_ml_process_cpu_ns"
end
