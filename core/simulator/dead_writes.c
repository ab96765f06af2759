/* Removing writes to registers that are overwritten before they are read.
 *
 * Valgrind would do this before a tool sees a block, but not across the marks of load_marks.c, and
 * not according to whether the program handles faults. So we have it keep every write. */
#include "tool.h"

#include <pub_tool_guest.h>
#include <pub_tool_vki.h>

static bool handles_faults;

/* For each byte of the registers: whether it is written later, before anything can read it. */
static bool overwritten[sizeof(VexGuestArchState)];

static void mark(Int offset, Int size, bool value) {
    for (Int byte = offset; byte < offset + size; byte++)
        overwritten[byte] = value;
}

static void keep_everything(void) {
    VG_(memset)(overwritten, 0, sizeof overwritten);
}

/* A program's handler may resume after a fault, as those of garbage collectors do. Valgrind's own
 * needs only the stack pointer, to grow the stack. */
static void keep_for_a_fault(const VexGuestLayout *layout) {
    if (handles_faults)
        keep_everything();
    else
        mark(layout->offset_SP, layout->sizeof_SP, false);
}

void notice_sigaction(UWord number, Addr action) {
    if (handles_faults || !action ||
        (number != VKI_SIGSEGV && number != VKI_SIGBUS && number != VKI_SIGFPE))
        return;
    __vki_sighandler_t handler = ((const vki_sigaction_toK_t *)action)->ksa_handler;
    handles_faults = handler != VKI_SIG_DFL && handler != VKI_SIG_IGN;
    if (handles_faults)
        translate_again();
}

static bool is_dead(Int offset, Int size) {
    for (Int byte = offset; byte < offset + size; byte++)
        if (!overwritten[byte])
            return false;
    return true;
}

static bool is_division(const IRExpr *value) {
    IROp operation = value->tag == Iex_Binop ? value->Iex.Binop.op : Iop_INVALID;
    return operation == Iop_DivModU64to32 || operation == Iop_DivModS64to32 ||
           operation == Iop_DivModU128to64 || operation == Iop_DivModS128to64;
}

static void note_reads(const IRExpr *value, const VexGuestLayout *layout) {
    if (value->tag == Iex_Get)
        mark(value->Iex.Get.offset, sizeofIRType(value->Iex.Get.ty), false);
    else if (value->tag == Iex_GetI)
        keep_everything();
    else if (value->tag == Iex_Load || is_division(value))
        keep_for_a_fault(layout);
}

/* A load whose value nothing uses is dropped, and with it the fault that a runtime probes for. */
static bool may_keep_a_probe(const IRSB *block, Int write) {
    for (Int i = write; handles_faults && i-- > 0 && block->stmts[i]->tag != Ist_IMark;)
        if (block->stmts[i]->tag == Ist_WrTmp && block->stmts[i]->Ist.WrTmp.data->tag == Iex_Load)
            return true;
    return false;
}

void remove_dead_writes(IRSB *block, const VexGuestLayout *layout) {
    keep_everything();
    mark(layout->offset_IP, layout->sizeof_IP, true); /* Leaving the block sets it. */
    for (Int i = block->stmts_used; i-- > 0;) {
        const IRStmt *statement = block->stmts[i];
        switch (statement->tag) {
        case Ist_Put: {
            Int size = sizeofIRType(typeOfIRExpr(block->tyenv, statement->Ist.Put.data));
            if (is_dead(statement->Ist.Put.offset, size) && !may_keep_a_probe(block, i))
                block->stmts[i] = IRStmt_NoOp();
            mark(statement->Ist.Put.offset, size, true);
            break;
        }
        case Ist_WrTmp:
            note_reads(statement->Ist.WrTmp.data, layout);
            break;
        case Ist_Store:
        case Ist_StoreG:
        case Ist_LoadG:
            keep_for_a_fault(layout);
            break;
        case Ist_Exit: {
            bool sets_it_anyway = is_dead(layout->offset_IP, layout->sizeof_IP);
            keep_everything();
            mark(layout->offset_IP, layout->sizeof_IP, sets_it_anyway);
            break;
        }
        case Ist_NoOp:
        case Ist_IMark:
        case Ist_AbiHint:
        case Ist_PutI:
            break;
        default:
            keep_everything();
        }
    }
}
