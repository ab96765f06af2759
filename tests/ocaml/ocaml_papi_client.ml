(* A program written for ocaml-papi 0.1, which sees only that interface. It runs
   with presets mapped onto page faults. *)

module type OCAML_PAPI = sig
  type error =
    | EINVAL | ENOMEM | ESYS | ECMP | ECLOST | EBUG | ENOEVNT | ECNFLCT
    | ENOTRUN | EISRUN | ENOEVST | ENOTPRESET | ENOCNTR | EMISC | EPERM
    | ENOINIT | ENOCMP | ENOSUPP | ENOIMPL | EBUF | EINVAL_DOM | EATTR | ECOUNT
    | ECOMBO

  exception Error of (error * string)

  type event =
    | L1_DCM | L1_ICM | L2_DCM | L2_ICM | L3_DCM | L3_ICM | L1_TCM | L2_TCM
    | L3_TCM | CA_SNP | CA_SHR | CA_CLN | CA_INV | CA_ITV | L3_LDM | L3_STM
    | BRU_IDL | FXU_IDL | FPU_IDL | LSU_IDL | TLB_DM | TLB_IM | TLB_TL | L1_LDM
    | L1_STM | L2_LDM | L2_STM | BTAC_M | PRF_DM | L3_DCH | TLB_SD | CSR_FAL
    | CSR_SUC | CSR_TOT | MEM_SCY | MEM_RCY | MEM_WCY | STL_ICY | FUL_ICY
    | STL_CCY | FUL_CCY | HW_INT | BR_UCN | BR_CN | BR_TKN | BR_NTK | BR_MSP
    | BR_PRC | FMA_INS | TOT_IIS | TOT_INS | INT_INS | FP_INS | LD_INS | SR_INS
    | BR_INS | VEC_INS | RES_STL | FP_STAL | TOT_CYC | LST_INS | SYC_INS
    | L1_DCH | L2_DCH | L1_DCA | L2_DCA | L3_DCA | L1_DCR | L2_DCR | L3_DCR
    | L1_DCW | L2_DCW | L3_DCW | L1_ICH | L2_ICH | L3_ICH | L1_ICA | L2_ICA
    | L3_ICA | L1_ICR | L2_ICR | L3_ICR | L1_ICW | L2_ICW | L3_ICW | L1_TCH
    | L2_TCH | L3_TCH | L1_TCA | L2_TCA | L3_TCA | L1_TCR | L2_TCR | L3_TCR
    | L1_TCW | L2_TCW | L3_TCW | FML_INS | FAD_INS | FDV_INS | FSQ_INS | FNV_INS
    | FP_OPS | SP_OPS | DP_OPS | VEC_SP | VEC_DP | REF_CYC

  type eventset

  val pp_error : Format.formatter -> error -> unit
  val pp_exn_error : Format.formatter -> error * string -> unit
  val init : unit -> unit
  val shutdown : unit -> unit
  val hw_counters : unit -> int
  val name : event -> string
  val description : event -> string
  val query : event -> bool
  val pp_event : Format.formatter -> event -> unit
  val events : event array
  val create : unit -> eventset
  val cleanup : eventset -> unit
  val destroy : eventset -> unit
  val add : eventset -> event -> unit
  val num_events : eventset -> int
  val start : eventset -> unit
  val stop : eventset -> unit
  val reset : eventset -> unit
  val read : eventset -> ?off:int -> float array -> unit
  val accum : eventset -> ?off:int -> float array -> unit
end

module Old : OCAML_PAPI = Papi

let touch pages = ignore (Foreign.workload Sys.argv.(1) "touch" pages)

let () =
  let open Old in
  (try ignore (create ())
   with Error (ENOINIT, caller) -> print_endline caller);
  init ();
  let set = create () and counts = Array.create_float 2 in
  List.iter (add set) [ TOT_INS; FP_OPS ];
  touch 1;
  start set;
  touch 1000;
  read set counts;
  stop set;
  cleanup set;
  destroy set;
  Printf.printf "%s %.0f\n%s %.0f\n" (name TOT_INS) counts.(0) (name FP_OPS) counts.(1);
  shutdown ();
  let (), counts = Papi.with_counters [ DP_OPS ] (fun () -> touch 1000) in
  Printf.printf "DP_OPS %Ld\n" counts.(0)
