/* Branches and floating-point arithmetic among x86-64 instructions. */
#include "tool.h"

#include <pub_tool_guest.h>

enum opcode_map { ONE_BYTE, MAP_0F, MAP_0F38, MAP_0F3A };

/* In the order in which a VEX prefix encodes them. */
enum simd_prefix { PREFIX_NONE, PREFIX_66, PREFIX_F3, PREFIX_F2 };

typedef struct encoding {
    enum opcode_map map;
    enum simd_prefix prefix;
    bool has_vex, is_256_bits, has_w;
    const UChar *opcode;
} encoding;

static bool is_prefix(UChar byte) {
    bool is_rex = (byte & 0xf0) == 0x40, is_segment = (byte & 0xe7) == 0x26;
    return is_rex || is_segment || (byte >= 0x64 && byte <= 0x67) || byte == 0xf0 || byte == 0xf2 ||
           byte == 0xf3;
}

static encoding parse_vex(const UChar *code) {
    bool is_long = code[0] == 0xc4;
    UChar last = code[1 + is_long];
    return (encoding){.map = is_long ? code[1] & 0x1f : MAP_0F,
                      .prefix = last & 3,
                      .has_vex = true,
                      .is_256_bits = last & 4,
                      .has_w = is_long && last & 0x80,
                      .opcode = code + 2 + is_long};
}

static encoding parse(const UChar *code) {
    enum { LONGEST = 15 };
    encoding found = {0};
    for (int i = 0; i < LONGEST && is_prefix(*code); i++, code++) {
        if (*code == 0xf2 || *code == 0xf3)
            found.prefix = *code == 0xf2 ? PREFIX_F2 : PREFIX_F3;
        else if (*code == 0x66 && !found.prefix)
            found.prefix = PREFIX_66;
    }
    if (*code == 0xc4 || *code == 0xc5)
        return parse_vex(code);
    if (*code == 0x0f) {
        found.map = MAP_0F;
        code++;
        if (*code == 0x38 || *code == 0x3a)
            found.map = *code++ == 0x38 ? MAP_0F38 : MAP_0F3A;
    }
    found.opcode = code;
    return found;
}

static unsigned opcode_extension(const UChar *opcode) {
    return opcode[1] >> 3 & 7;
}

static instruction decode_x87(const UChar *opcode) {
    instruction found = {.precision = OTHER_PRECISION, .lanes = 1};
    unsigned extension = opcode_extension(opcode);
    bool is_comparison = extension == 2 || extension == 3;
    bool is_conditional_move = *opcode == 0xda && opcode[1] >= 0xc0;
    if (*opcode == 0xd9 && opcode[1] == 0xfa)
        found.arithmetic = SIM_ROOTS;
    else if (*opcode & 1 || is_comparison || is_conditional_move)
        found.lanes = 0;
    else if (extension == 1)
        found.arithmetic = SIM_MULTIPLIES;
    else
        found.arithmetic = extension >= 6 ? SIM_DIVIDES : SIM_ADDS;
    return found;
}

static branch_kind one_byte_branch(const UChar *opcode) {
    if ((*opcode & 0xf0) == 0x70 || (*opcode & 0xfc) == 0xe0)
        return CONDITIONAL;
    if (*opcode == 0xe8 || *opcode == 0xe9 || *opcode == 0xeb)
        return DIRECT;
    if (*opcode == 0xc2 || *opcode == 0xc3)
        return RETURN;
    if (*opcode == 0xff && opcode_extension(opcode) >= 2 && opcode_extension(opcode) <= 5)
        return INDIRECT;
    return NO_BRANCH;
}

/* movs, cmps, stos, lods or scas, after rep or repne. */
static bool is_repeated_string(const encoding *form) {
    UChar opcode = *form->opcode;
    bool is_string = (opcode >= 0xa4 && opcode <= 0xa7) || (opcode >= 0xaa && opcode <= 0xaf);
    return is_string && (form->prefix == PREFIX_F3 || form->prefix == PREFIX_F2);
}

static instruction simd(const encoding *form, enum sim_cost arithmetic, bool is_double,
                        bool is_scalar) {
    unsigned lanes = (form->is_256_bits ? 32 : 16) / (is_double ? 8 : 4);
    return (instruction){.arithmetic = arithmetic,
                         .precision = is_double ? DOUBLE : SINGLE,
                         .lanes = is_scalar ? 1 : lanes};
}

static instruction decode_0f(const encoding *form) {
    bool is_double = form->prefix == PREFIX_66 || form->prefix == PREFIX_F2;
    bool is_scalar = form->prefix == PREFIX_F3 || form->prefix == PREFIX_F2;
    switch (*form->opcode) {
    case 0x58: /* add */
    case 0x5c: /* sub */
        return simd(form, SIM_ADDS, is_double, is_scalar);
    case 0x7c: /* hadd */
    case 0x7d: /* hsub */
    case 0xd0: /* addsub */
        return simd(form, SIM_ADDS, form->prefix == PREFIX_66, false);
    case 0x59: /* mul */
        return simd(form, SIM_MULTIPLIES, is_double, is_scalar);
    case 0x53: /* rcp */
    case 0x5e: /* div */
        return simd(form, SIM_DIVIDES, is_double, is_scalar);
    case 0x51: /* sqrt */
    case 0x52: /* rsqrt */
        return simd(form, SIM_ROOTS, is_double, is_scalar);
    case 0xa3: /* bt */
    case 0xab: /* bts */
    case 0xb3: /* btr */
    case 0xbb: /* btc */ {
        bool is_in_register = form->opcode[1] >= 0xc0;
        return (instruction){.cannot_load = is_in_register, .cannot_store = is_in_register};
    }
    case 0x2b: /* movntps */
    case 0xc3: /* movnti */
    case 0xe7: /* movntdq */
        return (instruction){.is_streaming = true};
    case 0xf7: /* maskmov */
        return (instruction){.cannot_load = true};
    default:
        return (instruction){.branch = (*form->opcode & 0xf0) == 0x80 ? CONDITIONAL : NO_BRANCH};
    }
}

static instruction decode_0f38(const encoding *form) {
    unsigned row = *form->opcode >> 4, column = *form->opcode & 0xf;
    bool is_fma3 = form->has_vex && row >= 0x9 && row <= 0xb && column >= 6;
    if (!is_fma3)
        return (instruction){.gathers = row == 0x9 && column < 4,
                             .crosses_lanes = *form->opcode == 0x16 || *form->opcode == 0x36};
    return simd(form, SIM_FUSED, form->has_w, column >= 8 && column & 1);
}

static instruction decode_0f3a(const encoding *form) {
    UChar opcode = *form->opcode;
    bool is_dot_product = opcode == 0x40 || opcode == 0x41;
    bool is_fma4 = form->has_vex && (opcode & 0xe8) == 0x68;
    bool is_vperm = opcode <= 0x01 || opcode == 0x06 || opcode == 0x46;
    if (!is_dot_product && !is_fma4)
        return (instruction){.crosses_lanes = is_vperm};
    return simd(form, SIM_FUSED, opcode & 1, opcode & 2);
}

instruction decode(const UChar *code) {
    encoding form = parse(code);
    if (form.map == MAP_0F)
        return decode_0f(&form);
    if (form.map == MAP_0F38)
        return decode_0f38(&form);
    if (form.map == MAP_0F3A)
        return decode_0f3a(&form);
    if ((*form.opcode & 0xf8) == 0xd8)
        return decode_x87(form.opcode);
    bool repeats = is_repeated_string(&form);
    bool copies_or_fills = (*form.opcode & 0xfe) == 0xa4 || (*form.opcode & 0xfe) == 0xaa;
    return (instruction){.branch = one_byte_branch(form.opcode),
                         .repeats = repeats,
                         .is_fast_string = repeats && copies_or_fills};
}

static Int register_offset(unsigned number) {
    return (Int)(offsetof(VexGuestArchState, guest_RAX) + number * sizeof(ULong));
}

bool decode_prefetch(const UChar *code, UInt length, address_form *address) {
    encoding form = parse(code);
    const UChar *opcode = form.opcode;
    if (form.map != MAP_0F || form.has_vex || (*opcode != 0x18 && *opcode != 0x0d) ||
        opcode[1] >= 0xc0 || opcode_extension(opcode) > 3)
        return false;
    UChar rex = opcode - 2 >= code && (opcode[-2] & 0xf0) == 0x40 ? opcode[-2] : 0;
    unsigned mode = opcode[1] >> 6, has_sib = (opcode[1] & 7) == 4, base = opcode[1 + has_sib] & 7;
    unsigned index = has_sib ? (opcode[2] >> 3 & 7) | (rex & 2) << 2 : 4;
    bool lacks_base = mode == 0 && base == 5;
    const void *rest = opcode + 2 + has_sib;
    *address = (address_form){.base = lacks_base ? 0 : register_offset(base | (rex & 1) << 3),
                              .index = index == 4 ? 0 : register_offset(index),
                              .shift = has_sib ? opcode[2] >> 6 : 0};
    if (mode || lacks_base)
        address->displacement = mode == 1 ? *(const int8_t *)rest : *(const int32_t *)rest;
    if (lacks_base && !has_sib)
        address->displacement += (Word)(code + length);
    return true;
}

uint32_t trouble_with(const UChar *code) {
    encoding form = parse(code);
    UChar opcode = *form.opcode;
    bool is_trap = opcode == 0x0b || opcode == 0xb9 || opcode == 0xff; /* ud2, ud1, ud0 */
    if (form.map == MAP_0F && !form.has_vex && is_trap)
        return 0;
    bool has_evex = form.map == ONE_BYTE && opcode == 0x62;
    bool uses_mask_registers =
        form.map == MAP_0F && form.has_vex && (opcode >> 4 == 0x4 || opcode >> 4 == 0x9);
    return has_evex || uses_mask_registers ? SIM_WIDE_VECTORS : SIM_UNKNOWN_INSTRUCTION;
}
