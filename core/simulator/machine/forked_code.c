/* Translating code once for all the children that a process forks.
 *
 * A child's translations end with it, so each test of a suite would pay for the same ones. Children
 * therefore list what they translate, and the parent translates that before its next fork. */
#include "machine.h"

#include <pub_tool_libcproc.h>
#include <pub_tool_vkiscnums.h>

enum { MOST_LISTED = 1 << 16 };

/* The address may hold other code in the parent, so the entry says what it held in the child. */
typedef struct listed_block {
    Addr address;
    uint64_t place;
} listed_block;

static struct shared_list {
    uint64_t count; /* ever, since the entries are a ring */
    listed_block blocks[MOST_LISTED];
} * list;

static uint64_t taken;
static bool is_child;

/* The file and the offset in it, or 0 unless the code there cannot change. */
static uint64_t place_of(Addr block) {
    Addr address = without_twin(block);
    const NSegment *segment = VG_(am_find_nsegment)(address);
    if (!segment || segment->kind != SkFileC || !segment->hasX || may_be_rewritten(segment))
        return 0;
    return (segment->ino << 32) + (uint64_t)segment->offset + (address - segment->start);
}

void list_for_parent(Addr block) {
    uint64_t place = is_child && list ? place_of(block) : 0;
    if (place)
        list->blocks[__atomic_fetch_add(&list->count, 1, __ATOMIC_RELAXED) % MOST_LISTED] =
            (listed_block){block, place};
}

/* Valgrind has no call for memory that is both shared and anonymous. */
static void make_list(void) {
    SysRes room = VG_(am_mmap_anon_float_valgrind)(sizeof *list);
    if (!sr_isError(room) &&
        ASK_KERNEL(__NR_mmap, sr_Res(room), sizeof *list, VKI_PROT_READ | VKI_PROT_WRITE,
                   VKI_MAP_SHARED | VKI_MAP_ANONYMOUS | VKI_MAP_FIXED, -1UL) == (Word)sr_Res(room))
        list = (struct shared_list *)sr_Res(room);
}

static void translate_listed(ThreadId thread) {
    if (!list) {
        make_list();
        return;
    }
    /* A child may fork for itself, but does not work for its siblings. */
    for (uint64_t count = is_child ? 0 : list->count; taken < count; taken++) {
        listed_block block = list->blocks[taken % MOST_LISTED];
        if (block.place && block.place == place_of(block.address) &&
            !VG_(search_transtab)(NULL, NULL, NULL, block.address, False))
            VG_(translate)(thread, block.address, False, 0, 0, True);
    }
}

static void become_child(ThreadId thread) {
    is_child = true;
}

void share_translations(void) {
    VG_(atfork)(translate_listed, NULL, become_child);
}
