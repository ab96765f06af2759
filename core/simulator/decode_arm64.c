/* Branches and floating-point arithmetic among arm64 instructions. */
#include "tool.h"

#include <libvex_guest_arm64.h>

#include <pub_tool_guest.h>

enum { SIZE_BIT = 1 << 22, SCALAR_BIT = 1 << 28, FULL_WIDTH_BIT = 1 << 30 };

#define READS_FPSR 0xd53b4420U /* mrs x0, fpsr */

typedef struct pattern {
    uint32_t mask, bits;
    enum sim_cost arithmetic;
    bool is_half;
} pattern;

static const pattern scalar_patterns[] = {
    {0xff20ec00, 0x1e202800, SIM_ADDS, false},       /* fadd, fsub */
    {0xff207c00, 0x1e200800, SIM_MULTIPLIES, false}, /* fmul, fnmul */
    {0xff000000, 0x1f000000, SIM_FUSED, false},      /* fmadd, fmsub, fnmadd, fnmsub */
    {0xff20fc00, 0x1e201800, SIM_DIVIDES, false},    /* fdiv */
    {0xff3ffc00, 0x1e21c000, SIM_ROOTS, false},      /* fsqrt */
};

/* Advanced SIMD, in its vector form. The scalar form also has SCALAR_BIT and FULL_WIDTH_BIT. */
static const pattern simd_patterns[] = {
    {0x9f20fc00, 0x0e20d400, SIM_ADDS, false},       /* fadd, fsub, faddp, fabd */
    {0xbfbffc00, 0x2e30d800, SIM_ADDS, false},       /* faddp of one register */
    {0x9fa0fc00, 0x0e20dc00, SIM_MULTIPLIES, false}, /* fmul, fmulx */
    {0x9f80f400, 0x0f809000, SIM_MULTIPLIES, false}, /* the same, by element */
    {0xbf20fc00, 0x0e20cc00, SIM_FUSED, false},      /* fmla, fmls */
    {0xbf80b400, 0x0f801000, SIM_FUSED, false},      /* the same, by element */
    {0xbf20fc00, 0x0e20fc00, SIM_FUSED, false},      /* frecps, frsqrts */
    {0xbfa0fc00, 0x2e20fc00, SIM_DIVIDES, false},    /* fdiv */
    {0xbfbffc00, 0x0ea1d800, SIM_DIVIDES, false},    /* frecpe */
    {0xbfbffc00, 0x2ea1f800, SIM_ROOTS, false},      /* fsqrt */
    {0xbfbffc00, 0x2ea1d800, SIM_ROOTS, false},      /* frsqrte */
    {0x9f60fc00, 0x0e401400, SIM_ADDS, true},        {0x9fe0fc00, 0x0e401c00, SIM_MULTIPLIES, true},
    {0x9fc0f400, 0x0f009000, SIM_MULTIPLIES, true},  {0xbf60fc00, 0x0e400c00, SIM_FUSED, true},
    {0xbfc0b400, 0x0f001000, SIM_FUSED, true},       {0xbfe0fc00, 0x2e403c00, SIM_DIVIDES, true},
    {0xbffffc00, 0x2ef9f800, SIM_ROOTS, true},
};

static const pattern *match(uint32_t word, const pattern *patterns, SizeT count) {
    for (SizeT i = 0; i < count; i++)
        if ((word & patterns[i].mask) == patterns[i].bits)
            return &patterns[i];
    return NULL;
}

static precision precision_of(uint32_t word, bool is_half) {
    if (is_half)
        return OTHER_PRECISION;
    return word & SIZE_BIT ? DOUBLE : SINGLE;
}

static branch_kind branch_of(uint32_t word) {
    if ((word & 0xff000000) == 0x54000000 || (word & 0x7c000000) == 0x34000000)
        return CONDITIONAL; /* b.cond; cbz, cbnz, tbz, tbnz */
    if ((word & 0x7c000000) == 0x14000000)
        return DIRECT;
    if ((word & 0xfe000000) == 0xd6000000)
        return (word >> 21 & 3) == 2 ? RETURN : INDIRECT;
    return NO_BRANCH;
}

instruction decode(const UChar *code) {
    static const unsigned lane_bytes[] = {[DOUBLE] = 8, [SINGLE] = 4, [OTHER_PRECISION] = 2};
    uint32_t word = *(const uint32_t *)code;
    const pattern *found = match(word, scalar_patterns, COUNT(scalar_patterns));
    if (found)
        return (instruction){NO_BRANCH, found->arithmetic, precision_of(word, word >> 23 & 1),
                             .lanes = 1};
    bool is_scalar = word & SCALAR_BIT && word & FULL_WIDTH_BIT;
    found = match(is_scalar ? word & ~SCALAR_BIT : word, simd_patterns, COUNT(simd_patterns));
    if (!found)
        return (instruction){.branch = branch_of(word),
                             .is_streaming = (word & 0x3bc00000) == 0x28000000, /* stnp */
                             .trouble = word >> 5 == READS_FPSR >> 5 ? SIM_FLOAT_FLAGS_READ : 0};
    precision width = precision_of(word, found->is_half);
    unsigned lanes = (word & FULL_WIDTH_BIT ? 16 : 8) / lane_bytes[width];
    return (instruction){NO_BRANCH, found->arithmetic, width, .lanes = is_scalar ? 1 : lanes};
}

/* Number 31 gives the stack pointer. */
static Int register_offset(unsigned number) {
    return (Int)(offsetof(VexGuestARM64State, guest_X0) + (number & 31) * sizeof(ULong));
}

bool decode_prefetch(const UChar *code, UInt length, address_form *address) {
    uint32_t word = *(const uint32_t *)code;
    *address = (address_form){.base = register_offset(word >> 5)};
    if ((word & 0xffc00000) == 0xf9800000) { /* prfm with an offset */
        address->displacement = (Word)(word >> 10 & 0xfff) * 8;
    } else if ((word & 0xffe00c00) == 0xf8800000) { /* prfum */
        address->displacement = (int32_t)(word << 11) >> 23;
    } else if ((word & 0xffe00c00) == 0xf8a00800) { /* prfm with an index */
        address->index = (word >> 16 & 31) == 31 ? 0 : register_offset(word >> 16);
        address->shift = word & 1 << 12 ? 3 : 0;
    } else {
        return false;
    }
    return (word >> 3 & 3) != 1; /* pli is for instructions */
}

uint32_t trouble_with(const UChar *code) {
    uint32_t word = *(const uint32_t *)code;
    bool is_udf = word >> 16 == 0, is_sve = (word >> 25 & 0xf) == 2;
    if (is_udf)
        return 0;
    return is_sve ? SIM_WIDE_VECTORS : SIM_UNKNOWN_INSTRUCTION;
}
