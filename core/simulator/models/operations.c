/* Which kind of operation each of the IR's is, and which register lies at an offset. */
#include "models.h"

#include <pub_tool_guest.h>

#define COSTS(name, cycles, its_unit, sixteenths)                                                  \
    [name] = {.latency = (uint16_t)((cycles)*TICKS),                                               \
              .busy = (uint16_t)((sixteenths)*TICKS / 16),                                         \
              .unit = (its_unit)},
const operation_costs costs_of[] = {OPERATIONS(COSTS)};

static bool is_in_vector_register(IRType type) {
    return type >= Ity_F16;
}

static operation kind_of_operator(IROp operator, IRType type) {
    if (operator== Iop_64HLtoV128 || operator== Iop_64x4toV256 || operator== Iop_V128HLtoV256)
        return VECTOR; /* Valgrind makes a shuffle by taking vectors apart, and joining them. */
    switch (operator) {
    case Iop_8Uto16 ... Iop_1Sto64:
    case Iop_ReinterpF64asI64 ... Iop_ReinterpI32asF32:
    case Iop_V128to64 ... Iop_SetV128lo32:
    case Iop_V256to64_0 ... Iop_V128HLtoV256:
        return MOVE;
    case Iop_Mul8 ... Iop_Mul64:
    case Iop_MullS8 ... Iop_MullU64:
        return INTEGER_MULTIPLY;
    case Iop_Mul8x16 ... Iop_PolynomialMulAdd64x2:
    case Iop_Mul16x16 ... Iop_MulHi16Sx16:
        return FLOAT_MULTIPLY;
    case Iop_Max32F0x4 ... Iop_Min32F0x4:
    case Iop_Max64F0x2 ... Iop_Min64F0x2:
    case Iop_Max32Fx4 ... Iop_Min32Fx4:
    case Iop_Max64Fx2 ... Iop_Min64Fx2:
    case Iop_Max32Fx8 ... Iop_Min64Fx4:
    case Iop_MaxNumF64 ... Iop_MinNumF32:
        return FLOAT_ADD;
    case Iop_CmpF64 ... Iop_F64toF32:
    case Iop_RoundF64toInt ... Iop_RoundF32toInt:
    case Iop_I32UtoF32x4_DEP ... Iop_F16toF64x2:
    case Iop_I32StoF32x8 ... Iop_F16toF32x8:
        return CONVERSION;
    case Iop_DivU32 ... Iop_ModS128:
        return INTEGER_DIVIDE;
    case Iop_DivF32:
    case Iop_Div32F0x4:
    case Iop_Div32Fx4:
    case Iop_Div32Fx8:
        return SINGLE_DIVIDE;
    case Iop_DivF64:
    case Iop_Div64F0x2:
    case Iop_Div64Fx2:
    case Iop_Div64Fx4:
        return DOUBLE_DIVIDE;
    case Iop_SqrtF32:
    case Iop_Sqrt32F0x4:
    case Iop_Sqrt32Fx4:
    case Iop_Sqrt32Fx8:
        return SINGLE_ROOT;
    case Iop_SqrtF64:
    case Iop_Sqrt64F0x2:
    case Iop_Sqrt64Fx2:
    case Iop_Sqrt64Fx4:
        return DOUBLE_ROOT;
    case Iop_AtanF64 ... Iop_2xm1F64:
        return TRANSCENDENTAL;
    default:
        return is_in_vector_register(type) ? VECTOR : INTEGER;
    }
}

/* Valgrind calls helpers for the flags, and for instructions such as crc32, pdep and pclmulqdq. */
static operation kind_of_helper(const IRCallee *helper) {
    bool is_for_flags = VG_(strstr)(helper->name, "flag") || VG_(strstr)(helper->name, "condition");
    return is_for_flags ? INTEGER : INTEGER_MULTIPLY;
}

static operation kind_of_value(const IRExpr *value, IRType type) {
    switch (value->tag) {
    case Iex_Unop:
        return kind_of_operator(value->Iex.Unop.op, type);
    case Iex_Binop:
        return kind_of_operator(value->Iex.Binop.op, type);
    case Iex_Triop:
        return kind_of_operator(value->Iex.Triop.details->op, type);
    case Iex_Qop:
        return kind_of_operator(value->Iex.Qop.details->op, type);
    case Iex_CCall:
        return kind_of_helper(value->Iex.CCall.cee);
    case Iex_ITE:
        return INTEGER;
    default:
        return MOVE;
    }
}

operation operation_of(const IRExpr *value, IRType type, const instruction *within) {
    operation kind = kind_of_value(value, type);
    if (kind == VECTOR && within->crosses_lanes)
        return LANE_CROSSING;
    if (kind != VECTOR || !within->lanes)
        return kind;
    if (within->arithmetic == SIM_ADDS)
        return FLOAT_ADD;
    /* What is left of divisions and roots are their estimates. */
    return within->arithmetic == SIM_MULTIPLIES ? FLOAT_MULTIPLY : FLOAT_FUSED;
}

#define OFFSET(name) ((Int)offsetof(VexGuestArchState, guest_##name))

#if defined(VGA_amd64)
enum { INTEGERS = OFFSET(RAX), INTEGER_COUNT = 16, STACK_POINTER = OFFSET(RSP) };
enum { VECTORS = OFFSET(YMM0), VECTOR_COUNT = 17, VECTOR_BYTES = 32 };
#else
enum { INTEGERS = OFFSET(X0), INTEGER_COUNT = 31, STACK_POINTER = OFFSET(XSP) };
enum { VECTORS = OFFSET(Q0), VECTOR_COUNT = 32, VECTOR_BYTES = 16 };
#endif

static register_part part_of(Int first_slot, Int offset, Int size) {
    return (register_part){(slot)(first_slot + offset / size), offset % size == 0};
}

/* Processors track the stack pointer as they decode, so nothing waits for it. */
register_part register_at(Int offset) {
    if (offset >= INTEGERS && offset < INTEGERS + 8 * INTEGER_COUNT && offset != STACK_POINTER)
        return part_of(FIRST_INTEGER_SLOT, offset - INTEGERS, 8);
    if (offset >= VECTORS && offset < VECTORS + VECTOR_BYTES * VECTOR_COUNT)
        return part_of(FIRST_VECTOR_SLOT, offset - VECTORS, VECTOR_BYTES);
    if (offset == OFFSET(CC_DEP1) || offset == OFFSET(CC_DEP2))
        return (register_part){FLAGS_SLOT, true};
    return (register_part){.slot = ALWAYS_READY};
}
