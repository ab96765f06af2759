/* A second translation of a block, which valgrind keeps under an address where no code can be.
 *
 * Only the block itself jumps there, so the program sees no such address, unless a signal comes
 * between the two. */
#include "tool.h"
#include "valgrind_core.h"

#include <pub_tool_machine.h>

/* A real address begins with 16 equal bits. These are ones that a wild jump is unlikely to have:
 * they are no text, common poison or tag. */
#define TWIN_MARK (0x9d17UL << 48)

bool is_twin(Addr address) {
    Addr top = (address ^ TWIN_MARK) >> 48;
    return top == 0 || top == 0xffff;
}

Addr without_twin(Addr address) {
    return is_twin(address) ? address ^ TWIN_MARK : address;
}

/* The linker sends valgrind's question of which code an address stands for here.
 * NOLINTBEGIN(bugprone-reserved-identifier) */
Addr __real_vgPlain_redir_do_lookup(Addr address, Bool *is_wrapper);

Addr __wrap_vgPlain_redir_do_lookup(Addr address, Bool *is_wrapper) {
    if (is_wrapper)
        *is_wrapper = False;
    return __real_vgPlain_redir_do_lookup(without_twin(address), is_wrapper);
}
/* NOLINTEND(bugprone-reserved-identifier) */

void emit_jump_to_twin(IRSB *block, Addr address, IRExpr *guard) {
    IRConst *twin = IRConst_U64(address ^ TWIN_MARK);
    addStmtToIRSB(block, IRStmt_Exit(guard, Ijk_Boring, twin, block->offsIP));
}

void leave_twin(ThreadId thread) {
    VG_(set_IP)(thread, without_twin(VG_(get_IP)(thread)));
}
