/* Noticing code in files that changes as the program runs.
 *
 * An x86 program need not tell anyone that it has rewritten its code. Valgrind checks for that only
 * in memory that has no file, since checking everywhere is slow, and so would go on running the old
 * code of a JIT compiler that maps a file twice. We have it check wherever a write can reach. An
 * Arm program must flush its instruction cache, which valgrind sees. */
#include "machine.h"

#if defined(VGA_amd64)
#include <libvex.h>
#include <pub_tool_mallocfree.h>
#include <pub_tool_oset.h>

enum { MAP_IS_SHARED = 1 };

static OSet *shared_files, *unchecked_files; /* of inodes */
static UInt (*valgrinds_checks)(void *, VexRegisterUpdates *, const VexGuestExtents *);

static bool has(const OSet *files, const NSegment *segment) {
    return files && VG_(OSetWord_Contains)(files, segment->ino);
}

static void add(OSet **files, const NSegment *segment) {
    if (!*files)
        *files = VG_(OSetWord_Create)(VG_(malloc), "papikit.files", VG_(free));
    if (!has(*files, segment))
        VG_(OSetWord_Insert)(*files, segment->ino);
}

static const NSegment *file_segment_at(Addr address) {
    const NSegment *segment = VG_(am_find_nsegment)(address);
    return segment && segment->kind == SkFileC ? segment : NULL;
}

bool may_be_rewritten(const NSegment *file) {
    return file->hasW || has(shared_files, file);
}

/* A bit for each extent that is to be compared with its translation whenever it runs. */
static UInt checks_needed(void *closure, VexRegisterUpdates *updates,
                          const VexGuestExtents *extents) {
    UInt checks = valgrinds_checks(closure, updates, extents);
    for (UInt i = 0; i < extents->n_used; i++) {
        const NSegment *segment = file_segment_at(extents->base[i]);
        if (segment && may_be_rewritten(segment))
            checks |= 1U << i;
        else if (segment)
            add(&unchecked_files, segment);
    }
    return checks;
}

void check_writable_code(VexTranslateArgs *translating) {
    valgrinds_checks = translating->needs_self_check;
    translating->needs_self_check = checks_needed;
}

void notice_shared_code(system_call *mmap) {
    if (has_failed(mmap) || !(mmap->arguments[3] & MAP_IS_SHARED))
        return;
    const NSegment *segment = file_segment_at((Addr)mmap->result);
    if (!segment || has(shared_files, segment))
        return;
    add(&shared_files, segment);
    if (has(unchecked_files, segment))
        translate_again();
}

void notice_writable_code(system_call *mprotect) {
    const UWord writable_code = VKI_PROT_WRITE | VKI_PROT_EXEC, *arguments = mprotect->arguments;
    if (!has_failed(mprotect) && (arguments[2] & writable_code) == writable_code &&
        file_segment_at(arguments[0]))
        VG_(discard_translations)(arguments[0], VG_PGROUNDUP(arguments[1]), "papikit");
}
#else
bool may_be_rewritten(const NSegment *file) {
    return file->hasW;
}

void notice_shared_code(system_call *mmap) {}
void notice_writable_code(system_call *mprotect) {}
#endif
