/* Which file each address's code came from. It is noted at translation, since by the end the file
 * may be unloaded, and another in its place. */
#include "profile.h"

#include <pub_tool_hashtable.h>
#include <pub_tool_libcfile.h>
#include <pub_tool_libcproc.h>
#include <pub_tool_mallocfree.h>

typedef struct known_mapping {
    struct known_mapping *next;
    ULong device, inode; /* of its segments, or 0 */
    bool is_current;     /* false once the file has been mapped again, perhaps with other bytes */
    mapping mapping;
} known_mapping;

typedef struct known_location {
    struct known_location *next; /* these two are the hash table's */
    UWord key;
    location location;
} known_location;

static known_mapping *known;
static VgHashTable *locations;

static void notice_mmap(Addr start, SizeT size, Bool reads, Bool writes, Bool runs, ULong handle) {
    const NSegment *segment = VG_(am_find_nsegment)(start);
    for (known_mapping *each = known; each && segment && segment->ino; each = each->next)
        each->is_current &= each->inode != segment->ino;
}

void follow_mappings(void) {
    locations = VG_(HT_construct)("papikit.locations");
    VG_(track_new_mem_mmap)(notice_mmap);
}

/* A file that has no path, such as a memfd, counts as none. */
static void describe(const NSegment *segment, sim_mapping *facts) {
    const HChar *path = segment->ino ? VG_(am_get_filename)(segment) : NULL;
    struct vg_stat file;
    *facts = (sim_mapping){.bias = segment->ino ? segment->start - (Addr)segment->offset : 0};
    if (!path || VG_(strncmp)(path, "/memfd:", 7) == 0 || VG_(strlen)(path) >= sizeof facts->path) {
        facts->pid = VG_(getpid)();
        return;
    }
    VG_(strcpy)(facts->path, path);
    if (sr_isError(VG_(stat)(path, &file)))
        return;
    facts->inode = file.ino;
    facts->modified_ns = (int64_t)(file.mtime * 1000000000 + file.mtime_nsec);
}

static bool is_mapped_by(const known_mapping *self, const NSegment *segment) {
    if (self->inode != segment->ino || self->device != segment->dev)
        return false;
    const sim_mapping *facts = &self->mapping.facts;
    return (!segment->ino || facts->bias == segment->start - (Addr)segment->offset) &&
           (!facts->pid || facts->pid == VG_(getpid)());
}

mapping *mapping_at(Addr address) {
    const NSegment *segment = VG_(am_find_nsegment)(address);
    tl_assert(segment);
    for (known_mapping *each = known; each; each = each->next)
        if (each->is_current && is_mapped_by(each, segment))
            return &each->mapping;
    sim_mapping facts;
    describe(segment, &facts);
    known_mapping *found = known;
    while (found && (!is_mapped_by(found, segment) ||
                     VG_(memcmp)(&found->mapping.facts, &facts, sizeof facts) != 0))
        found = found->next;
    if (!found) {
        found = VG_(malloc)("papikit.mapping", sizeof *found);
        *found = (known_mapping){known, segment->dev, segment->ino, .mapping.facts = facts};
        known = found;
    }
    found->is_current = true;
    return &found->mapping;
}

static Word compare_locations(const void *left, const void *right) {
    const known_location *a = left, *b = right;
    return a->location.mapping != b->location.mapping;
}

location *location_of(Addr address) {
    known_location wanted = {.key = address, .location = {mapping_at(address), .address = address}};
    known_location *found = VG_(HT_gen_lookup)(locations, &wanted, compare_locations);
    if (!found) {
        found = VG_(perm_malloc)(sizeof *found, _Alignof(known_location));
        *found = wanted;
        VG_(HT_add_node)(locations, found);
    }
    return &found->location;
}
