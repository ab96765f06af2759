/* The simulator: a valgrind tool that counts what a program executes.
 *
 * Valgrind runs one thread of a process at a time, so nothing here needs a lock. The files below
 * are in order: each calls only those above it. */
#ifndef SIMULATOR_TOOL_H
#define SIMULATOR_TOOL_H

#include "protocol.h"

#include <pub_tool_basics.h>

#include <pub_tool_vki.h>

#include <pub_tool_aspacemgr.h>
#include <pub_tool_libcassert.h>
#include <pub_tool_libcbase.h>
#include <pub_tool_threadstate.h>
#include <pub_tool_tooliface.h>

#include <stdbool.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))

/* Whether a request or a system call may use this memory of the program's. */
static inline bool is_readable(Addr address, SizeT size) {
    return VG_(am_is_valid_for_client)(address, size, VKI_PROT_READ);
}

static inline bool is_writable(Addr address, SizeT size) {
    return VG_(am_is_valid_for_client)(address, size, VKI_PROT_READ | VKI_PROT_WRITE);
}

/* ---- decode_amd64.c or decode_arm64.c: what an instruction is, from its bytes ----
 *
 * Valgrind's IR cannot say: it splits one instruction into many operations, merges equal ones, and
 * has branches inside instructions that are none. */

typedef enum branch_kind { NO_BRANCH, CONDITIONAL, DIRECT, INDIRECT, RETURN } branch_kind;
typedef enum precision { DOUBLE, SINGLE, OTHER_PRECISION } precision; /* in the costs' order */

typedef struct instruction {
    branch_kind branch;
    enum sim_cost arithmetic; /* from SIM_ADDS to SIM_ROOTS, if it has lanes */
    precision precision;
    unsigned lanes;                 /* 0 unless it is floating-point arithmetic */
    bool cannot_load, cannot_store; /* although valgrind's version of it does */
    bool repeats;                   /* a string instruction with a `rep` prefix */
    bool is_fast_string;            /* of those, movs or stos */
    bool gathers;                   /* it loads each lane from an address of its own */
    bool crosses_lanes;             /* it shuffles between the halves of 256 bits */
    bool is_streaming;              /* a non-temporal store */
    uint32_t trouble;               /* the sim_trouble that running it is, or 0 */
} instruction;

/* For an instruction that valgrind has decoded, so that all its bytes can be read. */
instruction decode(const UChar *code);

/* base + (index << shift) + displacement. A register is its offset in valgrind's state, or 0. */
typedef struct address_form {
    Int base, index;
    UChar shift;
    Word displacement;
} address_form;

/* Whether the instruction prefetches data, and from where. */
bool decode_prefetch(const UChar *code, UInt length, address_form *form);

/* For one that valgrind has not: a sim_trouble, or 0 if the program traps on purpose. */
uint32_t trouble_with(const UChar *code);

/* ---- emit.c: building IR ---- */

/* Discards all translated code. Only between blocks: in a request, or after a system call. */
void translate_again(void);

IRExpr *emit_value(IRSB *block, IRType type, IRExpr *expression);
IRExpr *emit_binary(IRSB *block, IROp operator, IRExpr * left, IRExpr *right); /* of words */
IRExpr *emit_load(IRSB *block, IRType type, const void *place);
IRExpr *emit_unequal(IRSB *block, IRExpr *left, IRExpr *right);
void emit_add(IRSB *block, uint64_t *counter, IRExpr *amount);

/* `guard` may be NULL. */
void emit_call(IRSB *block, const HChar *name, void *helper, IRExpr **arguments, IRExpr *guard);
#define EMIT_CALL(block, helper, arguments, guard)                                                 \
    emit_call(block, #helper, (void *)(helper), arguments, guard)

/* ---- twins.c ---- */

bool is_twin(Addr address);
Addr without_twin(Addr address);
void emit_jump_to_twin(IRSB *block, Addr address, IRExpr *guard); /* before any instruction */
void leave_twin(ThreadId thread);                                 /* before a signal */

/* ---- splices.c: machine code of our own in a block, on x86-64 ---- */

typedef struct machine_code {
    UChar size, bytes[79];
} machine_code;

void add_bytes(machine_code *self, const void *bytes, SizeT size);
void add_word(machine_code *self, Word word); /* as 32 bits, which hold the tool's own addresses */
#define ADD_CODE(self, literal) add_bytes(self, literal, sizeof(literal) - 1)

/* Its code may change %rax, %rcx, %rdx, %r11 and the flags. %rbp points to the guest's registers.
 * In place of the rest of the code, it may jump to a call of `helper(argument)`. */
typedef struct splice {
    void *helper;
    const void *argument;
    machine_code code;
    UChar jump_count, jump_ends[2];
} splice;

enum jump_condition { IF_EQUAL = 4, IF_UNEQUAL, IF_NEGATIVE = 8 };

/* Hands a value to the next splice, which finds it at the returned offset from %rbp. */
Int emit_splice_operand(IRSB *block, IRExpr *value);

/* Returns it empty, to be filled. A load before it may be put off until after it, unless a store
 * lies between them. */
splice *emit_splice(IRSB *block, void *helper, const void *argument);
void add_jump_to_helper(splice *self, enum jump_condition condition);
void finish_splices(UChar *code, Int *size, Int room); /* after each translation */

/* ---- accumulators.c: the running thread's costs in its present time slice ---- */

extern uint64_t slice_costs[SIM_COSTS];

/* Emits code that adds costs that are known at translation, and zeroes them. At most one call for
 * a block may be `compact`. */
void emit_costs(IRSB *block, uint32_t costs[SIM_COSTS], bool compact);

uint64_t slice_instructions(void);

/* Moves the slice's costs to `totals`. */
void collect_slice(uint64_t totals[SIM_COSTS], uint64_t blocks_run);

/* ---- Profiles. The files that profile.h lists come here. ---- */

/* ---- The models. The files that models.h lists come here. ---- */

enum { LINE_BYTES = SIM_LINE_BYTES };

/* The first three are in the order of their misses' costs. */
typedef enum access_kind { FETCH, LOAD, STORE, STREAMING_STORE, PREFETCH } access_kind;

typedef struct access {
    uint8_t size; /* at most a line */
    uint8_t kind : 7;
    uint8_t is_further : 1; /* its instruction has been counted for an earlier one */
} access;

void size_caches(const sim_cache caches[SIM_CACHE_LEVELS]);
void empty_caches(void);
void empty_predictor(void);
void forget_latest_fetches(void); /* when timing stops, since it does not keep them */
void mark_prefetch(IRSB *block, Addr instruction, UInt length); /* if it is one */
UWord branch_key(Addr branch);

/* Guards for calls of model_fetch() and mispredicts_direction(), most of which would do nothing. */
IRExpr *emit_fetch_matters(IRSB *block, Addr address, UInt length);
IRExpr *emit_branch_matters(IRSB *block, UWord key, IRExpr *taken);

/* Translated code calls these, unless it is timed. */
void model_fetch(Addr address, access what);
void model_access(Addr address, access what);
void model_hint(Addr address, access what); /* a prefetch or a streaming store */
bool mispredicts_direction(UWord key, UWord taken);
bool mispredicts_target(UWord key, Addr target);

/* Timing a block. Each statement is planned before its instruction, its access or its branch. */
void begin_planning(IRSB *instrumented);
void plan_statement(const IRStmt *statement);
void plan_instruction(Addr address, UInt length, instruction decoded, bool is_on_new_line);
void plan_access(IRExpr *address, access what, IRExpr *guard);
void plan_conditional(IRExpr *taken);
void plan_indirect(IRExpr *target);
void plan_exit(IRExpr *guard); /* one that is no branch's */
void end_planning(IRJumpKind jump);

/* So many more instructions run at a flat rate, and leave no trace in any model. */
extern uint64_t instructions_to_bypass;
enum { FLAT_INSTRUCTIONS_A_CYCLE = 2 };

/* Two accesses that such code would have made. The first takes no time. */
void preload_line(Addr address);
void time_load(Addr address);

/* ---- dead_writes.c ---- */

void remove_dead_writes(IRSB *block, const VexGuestLayout *layout);
void notice_sigaction(UWord number, Addr action); /* after one that succeeded */

/* ---- load_marks.c ---- */

enum { PREFETCH_MARK = 1 << 20 }; /* in place of a size */

/* The size of the load that the statement stands for, or 0. Its address is the hint's base. */
static inline Int marked_load_size(const IRStmt *statement) {
    return statement->tag == Ist_AbiHint && statement->Ist.AbiHint.len < 0
               ? -statement->Ist.AbiHint.len
               : 0;
}

/* ---- options.c: the command line, which valgrind hands on at each exec ---- */

typedef struct tool_options {
    Int table_descriptor;
    Int previous;                /* the record of the thread that called exec, or -1 */
    Int late_models;             /* those that an earlier program started */
    Int descriptor_limit;        /* the program's hard one, or -1 for the kernel's */
    const HChar *first_argument; /* its argv[0], or NULL for its path */
    const HChar *program;        /* unless empty, what runs in place of the given path */
} tool_options;

#define OWN_DESCRIPTORS "/proc/self/fd/"

extern tool_options options;

void declare_options(void);

/* Puts the table's and the log's descriptors where the program cannot close them. */
void protect_descriptors(void);
void withhold_descriptors(void); /* from a program that will not be simulated */
void hand_options_on(uint32_t previous, const HChar *first_argument, const HChar *program);
const HChar *program_name(void); /* until the next call */

/* ---- threads.c: each thread's record in the table ---- */

enum { NO_RECORD = INT32_MAX };

extern sim_table *table;
extern ThreadId thread_id_end; /* past the ids of all live threads */

int64_t now_ns(void); /* on CLOCK_MONOTONIC */
void follow_threads(void);
void begin_slice(ThreadId thread, ULong blocks);
void begin_thread(ThreadId thread);
void join_table(void);
void leave_table(void);
uint32_t records_in_use(void);
bool table_has_overflowed(void);
uint32_t record_number_of(ThreadId thread); /* or NO_RECORD */
sim_thread *record_of(ThreadId thread);     /* a private one, if the table is full */
uint32_t active_models(void);
void record_late_models(uint32_t models);
uint64_t end_slice(ThreadId thread, ULong blocks_so_far); /* gives the slice's own blocks */
void record_system_call(ThreadId thread, UInt call);
void record_system_call_result(ThreadId thread, UInt call, const UWord *arguments, SysRes result);

/* ---- troubles.c: where the running thread differs from a native one ---- */

void report_trouble(enum sim_trouble kind);
void report_refused_call(UWord number);
void set_lasting_trouble(enum sim_trouble kind, bool lasts); /* for a mode, such as of rounding */
void time_troubles(void);                                    /* after each time slice */
void notice_signal(ThreadId thread, Int number, Bool on_own_stack);
enum sim_answer serve_troubles(ThreadId thread, sim_span *span);

/* ---- The machine. The files that machine.h lists come here. ---- */

/* ---- late_models.c ---- */

uint32_t translated_models(void); /* the active ones, and any behind the switch */
uint32_t emit_timing_switch(IRSB *block, Addr address); /* gives the models of the block's rest */
void start_models(ThreadId thread, uint32_t models);
enum sim_answer borrow_models(ThreadId thread);
enum sim_answer return_models(void);

/* To cut a warm-up short. Timing goes on if anything but the loan needs one of its models. */
void pause_timing_after(uint64_t instructions);
void count_down_to_pause(void); /* before each time slice's costs are collected */
bool resume_timing(void);       /* says whether it had paused */

/* ---- excess.c ---- */

/* Work that takes more has done another job too, such as collecting garbage. */
enum { MOST_EXCESS = 1000000 };

typedef struct cost_mark {
    uint64_t instructions, cycles;
} cost_mark;

cost_mark mark_costs(const sim_thread *running);
void add_excess(sim_thread *running, cost_mark began, cost_mark ended, int64_t price);

/* ---- lookup_table.c ---- */

enum sim_answer declare_lookup_table(const sim_lookup_table *given);

/* For each statement. `unsettled` is the block's instructions so far that are not yet counted. */
void emit_lookup_step(IRSB *block, const IRStmt *statement, uint32_t unsettled, bool *has_masked);
void emit_lookup_return(IRSB *block);
void forget_key(Addr allocated); /* It is another object from now on. */

/* ---- allocators.c ---- */

enum sim_answer declare_allocator(const sim_allocator *declared);
void emit_allocator_entry(IRSB *block, const VexGuestLayout *layout, Addr address); /* first */
void emit_allocator_return(IRSB *block, const VexGuestLayout *layout);              /* last */
void switch_allocator_call(ThreadId thread); /* as each time slice begins */
void leave_allocator(void);
void request_bypass(bool begins);    /* They nest. */
void forget_bypass(ThreadId thread); /* in a forked child, which has no sampler to end it */

/* ---- instrument.c ---- */

IRSB *instrument(VgCallbackClosure *closure, IRSB *original, const VexGuestLayout *layout,
                 const VexGuestExtents *extents, const VexArchInfo *host, IRType guest_word,
                 IRType host_word);

/* ---- requests.c ---- */

Bool answer_request(ThreadId thread, UWord *words, UWord *answer);

#endif
