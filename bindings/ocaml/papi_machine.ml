module C = Papi_structs

external describe_machine : string -> C.Machine_info.t = "papikit_ml_machine"
external simulate_script : string -> unit = "papikit_ml_simulate_script"
external simulate_session : unit -> unit = "papikit_ml_simulate_session"

let simulate () =
  if !Sys.interactive then simulate_session ()
  else simulate_script (if Sys.argv.(0) = "-stdin" then "/dev/stdin" else Sys.argv.(0))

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

  external try_event : string -> Papi_options.t option -> string -> C.Event_info.t
    = "papikit_ml_describe_event"

  external name_at : int -> string = "papikit_ml_event_name_at"

  let describe caller options name =
    let c = try_event caller options name in
    {
      name = c.name;
      number = (if c.event = 0 then None else Some c.event);
      description = c.description;
      status = Papi_errors.Status.of_code c.status;
      reason = c.reason;
      source = Papi_value.source_of_int c.source;
      domain = Papi_options.domain_of_int c.domain;
      quality = C.Quality.of_int c.quality;
    }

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

  external describe : int -> C.Component_info.t = "papikit_ml_component"
  external event_lines : int -> string = "papikit_ml_native_events"

  let all () =
    List.init (describe_machine "Papi.Component.all").components @@ fun index ->
    let c = describe index in
    let disabled = Papi_value.unless_empty c.disabled_reason in
    { index; name = c.name; description = c.description;
      counters = c.counters; disabled }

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

  external diagnose : int -> string = "papikit_ml_doctor"

  let info () =
    let c = describe_machine "Papi.Machine.info" in
    let unreadable = Int32.(to_int min_int) in
    {
      vendor = c.vendor;
      model = c.model;
      cpus = c.cpus;
      sockets = c.sockets;
      cores_per_socket = c.cores_per_socket;
      threads_per_core = c.threads_per_core;
      max_mhz = c.max_mhz;
      virtualized = c.virtualized <> 0;
      hardware_counters = c.hardware_counters;
      paranoid = (if c.paranoid = unreadable then None else Some c.paranoid);
      libpapi_version = c.libpapi_version;
    }

  let doctor ?(format = `Text) () = diagnose (C.Format.to_int format)
end

module Timer = struct
  external real_ns : unit -> int64 = "papikit_ml_real_ns"
  external thread_cpu_ns : unit -> int64 = "papikit_ml_thread_cpu_ns"
  external process_cpu_ns : unit -> int64 = "papikit_ml_process_cpu_ns"
end
