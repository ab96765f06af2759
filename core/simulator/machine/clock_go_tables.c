/* Finding the functions of a Go program, and the fields of its structs, by their names.
 * The runtime keeps those for tracebacks and reflection, so even a stripped program has them. */
#include "machine.h"

/* The first word of the runtime's table of functions. */
#define MAGIC_OF_1_18 0xfffffff0
#define MAGIC_OF_1_20 0xfffffff1

typedef struct go_slice {
    const void *items;
    SizeT count, capacity;
} go_slice;

/* The start of runtime.moduledata. */
struct go_module {
    const UInt *magic;
    go_slice names, units, files, values, details, functions;
    Addr buckets, lowest, highest, text, text_end;
};

/* Offsets in `text` and `details`. The last only marks the end of the one before. */
typedef struct go_function {
    UInt entry, details;
} go_function;

/* abi.StructField. A name is a byte of flags, its length and its text. A type begins with its size.
 */
typedef struct struct_field {
    const UChar *name;
    const SizeT *type;
    SizeT offset;
} struct_field;

typedef bool word_test(Addr word, const NSegment *segment, const void *wanted);

/* The first address that passes and has `size` bytes after it, in the readable segments of the
 * code's file, or 0. With `is_data`, only the writable ones are searched. */
static Addr search_file(Addr code, bool is_data, SizeT size, word_test *passes,
                        const void *wanted) {
    enum { MOST_SEGMENTS = 4096 };
    static Addr starts[MOST_SEGMENTS];
    const NSegment *text = VG_(am_find_nsegment)(code);
    Int count = text ? VG_(am_get_segment_starts)(SkFileC, starts, MOST_SEGMENTS) : 0;
    for (Int i = 0; i < count; i++) {
        const NSegment *part = VG_(am_find_nsegment)(starts[i]);
        if (part->ino != text->ino || part->dev != text->dev || !part->hasR ||
            (is_data && !part->hasW))
            continue;
        for (Addr at = part->start; at + size <= part->end + 1; at += sizeof at)
            if (passes(at, part, wanted))
                return at;
    }
    return 0;
}

static bool is_module(Addr word, const NSegment *segment, const void *code) {
    const go_module *module = (const go_module *)word;
    return module->text <= (Addr)code && (Addr)code < module->text_end &&
           is_readable((Addr)module->magic, sizeof *module->magic) &&
           (*module->magic == MAGIC_OF_1_18 || *module->magic == MAGIC_OF_1_20) &&
           is_readable((Addr)module->functions.items,
                       module->functions.count * sizeof(go_function));
}

const go_module *go_module_of(Addr code) {
    return (const go_module *)search_file(code, true, sizeof(go_module), is_module,
                                          (const void *)code);
}

go_range go_function_called(const go_module *module, const HChar *name) {
    for (SizeT i = 0; i + 1 < module->functions.count; i++) {
        const go_function *function = (const go_function *)module->functions.items + i;
        const UInt *details = (const UInt *)((Addr)module->details.items + function->details);
        if (VG_(strcmp)((const HChar *)module->names.items + details[1], name) == 0)
            return (go_range){module->text + function->entry, function[1].entry - function->entry};
    }
    return (go_range){0};
}

/* Whether a pointer leads to a name or a type that lies in the segment, as all of them do. */
static bool is_within(const NSegment *segment, const void *pointer) {
    enum { LONGEST_NAME = 32 };
    return segment->start <= (Addr)pointer && (Addr)pointer < segment->end - LONGEST_NAME;
}

static bool is_field(const struct_field *field, const NSegment *segment) {
    return is_within(segment, field) && is_within(segment, field->name) &&
           is_within(segment, field->type);
}

static bool is_called(const struct_field *field, const HChar *name) {
    return field->name[1] == VG_(strlen)(name) &&
           VG_(memcmp)(field->name + 2, name, field->name[1]) == 0;
}

static bool begins_struct(Addr word, const NSegment *segment, const void *names) {
    const struct_field *fields = (const struct_field *)word;
    for (int i = 0; i < 2; i++)
        if (!is_field(fields + i, segment) ||
            !is_called(fields + i, ((const HChar *const *)names)[i]))
            return false;
    return true;
}

const go_struct *go_struct_with(const go_module *module, const HChar *first, const HChar *second) {
    const HChar *names[] = {first, second};
    return (const go_struct *)search_file(module->text, false, sizeof(struct_field), begins_struct,
                                          names);
}

go_range go_field_called(const go_struct *fields, const HChar *name) {
    const NSegment *segment = fields ? VG_(am_find_nsegment)((Addr)fields) : NULL;
    for (const struct_field *field = (const struct_field *)fields;
         segment && is_field(field, segment); field++)
        if (is_called(field, name))
            return (go_range){field->offset, *field->type};
    return (go_range){0};
}
