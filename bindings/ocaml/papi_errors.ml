(* Statuses, and the exception that the stubs raise. *)

module Status = struct
  include Papi_tables.Status

  external name_of_code : int -> string = "papikit_ml_status_name"
  external describe_code : int -> string = "papikit_ml_status_description"

  let of_code number =
    List.find_opt (fun status -> code status = number) all
    |> Option.value ~default:(Unknown number)

  let name status = name_of_code (code status)
  let description status = describe_code (code status)
end

exception Error of (Papi_tables.error * string)

let nearest : Status.t -> Papi_tables.error = function
  (* As from libpapi, for an event that the machine cannot count. *)
  | ENOCNTR | ENOSUPP | ECMP_DISABLED -> ENOEVNT
  | EDELAY_INIT | PARTIAL -> ECMP
  | EMULPASS -> ECNFLCT
  | ETHREAD -> EISRUN
  | EFORKED -> ECLOST
  | EMFILE | EIO -> ESYS
  | EORDER | ELIMIT | EFORMAT -> EINVAL
  | EMISMATCH -> ECOMBO
  | status ->
    Option.value (Papi_tables.error_of_status status) ~default:EMISC

external last_failure : unit -> int * string = "papikit_ml_last_error"

let last_error () =
  match last_failure () with
  | 0, _ -> None
  | code, message -> Some (Status.of_code code, message)

(* The exception has no room for the message, so the printers recognise the
   latest one by the address of its name, which is a fresh string each time. *)
let latest = Atomic.make ("", "")

let raise_error code caller message =
  Atomic.set latest (caller, message);
  raise (Error (nearest (Status.of_code code), caller))

let describe error = Status.description (Papi_tables.status_of_error error)

let explain (error, caller) =
  match Atomic.get latest with
  | blamed, message when blamed == caller -> message
  | _ -> describe error

let pp_error ppf error = Format.pp_print_string ppf (describe error)

let pp_exn_error ppf ((_, caller) as failure) =
  Format.fprintf ppf "@[%s:@ %s@]" caller (explain failure)

let () =
  Callback.register "papikit.raise" raise_error;
  Printexc.register_printer @@ function
  | Error ((error, caller) as failure) ->
    let name = Status.name (Papi_tables.status_of_error error) in
    Some (Printf.sprintf "Papi.Error (%s, %S): %s" name caller (explain failure))
  | _ -> None
