/* Splicing x86-64 machine code into a translation, where IR would cost too much.
 *
 * IR cannot change memory in one instruction, and a call that it makes only rarely still spills
 * registers, lies in the hot path and is jumped over at every run. A splice instead jumps out, to a
 * call that is appended to the block and that saves the registers itself.
 *
 * A splice goes through valgrind as a write of its number to a shadow register, which nothing else
 * uses. That becomes one instruction, which we replace when it is assembled. */
#include "../tool.h"

#if defined(VGA_amd64)
#include <pub_tool_guest.h>

enum { MOST_SPLICES = 512 };
enum { MARK_OFFSET = sizeof(VexGuestArchState), OPERAND_OFFSET = MARK_OFFSET + sizeof(UWord) };

typedef struct placed_splice {
    splice splice;
    Int end; /* its offset in the translation, or 0 if valgrind found it unreachable */
} placed_splice;

static placed_splice splices[MOST_SPLICES];
static Int splice_count, assembled_size;

/* Calls %rax with the argument %r11, and keeps each register that valgrind allocates. */
void call_from_splice(void);
__asm__(".pushsection .text\n"
        "call_from_splice:\n"
        "    .irp r, rsi, rdi, r8, r9, r10; push %\\r; .endr\n"
        "    sub $256, %rsp\n"
        "    .irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15; movups %xmm\\n, 16*\\n(%rsp); .endr\n"
        "    mov %r11, %rdi\n"
        "    call *%rax\n"
        "    .irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15; movups 16*\\n(%rsp), %xmm\\n; .endr\n"
        "    add $256, %rsp\n"
        "    .irp r, r10, r9, r8, rdi, rsi; pop %\\r; .endr\n"
        "    ret\n"
        ".popsection");

void add_bytes(machine_code *self, const void *bytes, SizeT size) {
    tl_assert(self->size + size <= sizeof self->bytes);
    for (SizeT i = 0; i < size; i++)
        self->bytes[self->size++] = ((const UChar *)bytes)[i];
}

void add_word(machine_code *self, Word word) {
    tl_assert(word == (int32_t)word);
    add_bytes(self, &word, sizeof(int32_t));
}

Int emit_splice_operand(IRSB *block, IRExpr *value) {
    addStmtToIRSB(block, IRStmt_Put(OPERAND_OFFSET, value));
    return OPERAND_OFFSET;
}

splice *emit_splice(IRSB *block, void *helper, const void *argument) {
    tl_assert(splice_count < MOST_SPLICES);
    addStmtToIRSB(block, IRStmt_Put(MARK_OFFSET, mkIRExpr_HWord((HWord)splice_count)));
    placed_splice *added = &splices[splice_count++];
    *added = (placed_splice){.splice = {.helper = helper, .argument = argument}};
    return &added->splice;
}

void add_jump_to_helper(splice *self, enum jump_condition condition) {
    add_bytes(&self->code, (UChar[]){0x0f, 0x80 | condition, 0, 0, 0, 0}, 6);
    tl_assert(self->jump_count < COUNT(self->jump_ends));
    self->jump_ends[self->jump_count++] = self->code.size;
}

/* The splice that an instruction stands for, or NULL. */
static placed_splice *marked_by(const UChar *code, Int size) {
    const struct __attribute__((packed)) {
        UChar opcode[3]; /* movq $number, offset(%rbp) */
        int32_t offset, number;
    } *mark = (const void *)code;
    bool is_mark = size == sizeof *mark && mark->offset == MARK_OFFSET &&
                   VG_(memcmp)(mark->opcode, "\x48\xc7\x85", sizeof mark->opcode) == 0;
    return is_mark ? &splices[mark->number] : NULL;
}

/* A conversion sets the host's rounding mode with `ldmxcsr (%rsp)`, of a word that it has pushed.
 * That would clear the exception flags, which floating_point.c reads. Returns the new size. */
static Int keep_exception_flags(UChar *code, Int size) {
    enum { FLAGS = 0x3f };
    static const UChar keeping[] = {
        0x0f, 0xae, 0x5c,  0x24, 0x04, /* stmxcsr 4(%rsp) */
        0x50,                          /* push %rax */
        0x8b, 0x44, 0x24,  0x0c,       /* mov 12(%rsp), %eax */
        0x83, 0xe0, FLAGS,             /* and $FLAGS, %eax */
        0x09, 0x44, 0x24,  0x08,       /* or %eax, 8(%rsp) */
        0x58,                          /* pop %rax */
        0x0f, 0xae, 0x14,  0x24,       /* ldmxcsr (%rsp) */
    };
    if (size < 5 || code[1] != 0x0f || code[2] != 0xae || (code[3] & 0x3f) != 0x14)
        return size;
    VG_(memcpy)(code, keeping, sizeof keeping);
    return sizeof keeping;
}

/* The linker sends the assembling of each instruction here. We only pass on the unnamed arguments,
 * whose types differ between versions. NOLINTBEGIN(bugprone-reserved-identifier) */
Int __real_emit_AMD64Instr(Bool *, UChar *code, Int room, UWord, UWord, UWord, UWord, UWord, UWord,
                           UWord);

Int __wrap_emit_AMD64Instr(Bool *is_counter, UChar *code, Int room, UWord a, UWord b, UWord c,
                           UWord d, UWord e, UWord f, UWord g) {
    Int size = __real_emit_AMD64Instr(is_counter, code, room, a, b, c, d, e, f, g);
    size = keep_exception_flags(code, size);
    placed_splice *marked = splice_count ? marked_by(code, size) : NULL;
    if (marked) {
        size = marked->splice.code.size;
        tl_assert(size <= room);
        VG_(memcpy)(code, marked->splice.code.bytes, (SizeT)size);
        marked->end = assembled_size + size;
    }
    assembled_size += size;
    return size;
}
/* NOLINTEND(bugprone-reserved-identifier) */

static void append_call(const placed_splice *placed, UChar *code, Int *size, Int room) {
    const splice *self = &placed->splice;
    for (UInt i = 0; i < self->jump_count; i++) {
        Int jump_end = placed->end - self->code.size + self->jump_ends[i];
        int32_t distance = *size - jump_end;
        VG_(memcpy)(code + jump_end - sizeof distance, &distance, sizeof distance);
    }
    machine_code call = {0};
    ADD_CODE(&call, "\x49\xbb"); /* movabs $argument, %r11 */
    add_bytes(&call, &self->argument, sizeof self->argument);
    ADD_CODE(&call, "\xb8"); /* mov $helper, %eax */
    add_word(&call, (Word)self->helper);
    ADD_CODE(&call, "\xb9"); /* mov $call_from_splice, %ecx */
    add_word(&call, (Word)call_from_splice);
    ADD_CODE(&call, "\xff\xd1\xe9"); /* call *%rcx; jmp end */
    add_word(&call, placed->end - (*size + call.size + (Int)sizeof(int32_t)));
    tl_assert(*size + call.size <= room);
    VG_(memcpy)(code + *size, call.bytes, call.size);
    *size += call.size;
}

void finish_splices(UChar *code, Int *size, Int room) {
    for (Int i = 0; i < splice_count; i++)
        if (splices[i].end)
            append_call(&splices[i], code, size, room);
    splice_count = assembled_size = 0;
}
#endif
