/* A region's imbalance: the slowest rank's or thread's elapsed time over the mean. A rank is as
 * slow as its slowest thread, since its threads run side by side. */
#include "imbalance.h"

static pk_load load_of_one_thread(int64_t elapsed_ns, int64_t rank, int64_t tid) {
    return (pk_load){
        .rank = rank,
        .slowest_ns = elapsed_ns,
        .known_ns = elapsed_ns,
        .known = {.ratio = 1, .threads = 1, .slowest_ns = elapsed_ns, .slowest_tid = tid}};
}

pk_load pk_load_of(const pk_node *region, int64_t rank) {
    const pk_facts *facts = pk_facts_of(region);
    pk_load load = load_of_one_thread(pk_or(region->elapsed_ns, 0), rank, PK_ABSENT);
    if (facts->slowest_thread_ns != PK_ABSENT)
        load = (pk_load){.rank = rank, .slowest_ns = facts->slowest_thread_ns};
    PK_EACH (const pk_thread_imbalance, known, facts->thread_imbalance) {
        double sum = (double)known->slowest_ns * (double)known->threads / known->ratio;
        if (!(sum >= 0 && sum < 0x1p63))
            continue;
        load.known = *known;
        load.known_ns = (int64_t)sum;
    }
    load.is_partial = region->discarded > 0;
    return load;
}

bool pk_is_partial_rank(const pk_node *rank) {
    const pk_facts *facts = pk_facts_of(rank);
    return facts->gaps.count || facts->complete == 0 || facts->signal > 0;
}

void pk_weigh_threads(pk_node *region, pk_list loads) {
    pk_thread_imbalance all = {0};
    int64_t slowest_ns = 0;
    double sum = 0;
    PK_EACH (const pk_load, load, loads) {
        if (load->slowest_ns > slowest_ns)
            slowest_ns = load->slowest_ns;
        if (load->is_partial || !load->known_ns)
            continue;
        all.threads = pk_capped_sum(all.threads, load->known.threads);
        sum += (double)load->known_ns;
        if (load->known.slowest_ns > all.slowest_ns) {
            all.slowest_ns = load->known.slowest_ns;
            all.slowest_tid = load->known.slowest_tid;
        }
    }
    bool has_one_thread = slowest_ns == pk_or(region->elapsed_ns, 0);
    if (has_one_thread && !region->facts)
        return;
    pk_facts *facts = pk_edit_facts(region);
    facts->slowest_thread_ns = has_one_thread ? PK_ABSENT : slowest_ns;
    facts->thread_imbalance = (pk_list){0};
    if (all.threads < 2)
        return;
    all.ratio = (double)all.slowest_ns * (double)all.threads / sum;
    PK_PUSH(pk_arena_of(region), &facts->thread_imbalance, pk_thread_imbalance, all);
}

/* Joins the loads of the rank that `next` points to, and moves past them. */
static pk_load next_rank_load(pk_list loads, size_t *next) {
    pk_load rank = PK_AT(const pk_load, loads, *next);
    for (; *next < loads.count && PK_AT(const pk_load, loads, *next).rank == rank.rank; ++*next) {
        const pk_load *load = &PK_AT(const pk_load, loads, *next);
        rank.is_partial |= load->is_partial;
        if (load->slowest_ns > rank.slowest_ns)
            rank.slowest_ns = load->slowest_ns;
    }
    return rank;
}

void pk_weigh_ranks(pk_node *region, pk_list loads, int64_t ranks) {
    pk_load slowest = {0};
    double sum = 0;
    for (size_t next = 0; next < loads.count;) {
        pk_load rank = next_rank_load(loads, &next);
        if (rank.is_partial)
            continue;
        sum += (double)rank.slowest_ns;
        if (rank.slowest_ns > slowest.slowest_ns)
            slowest = rank;
    }
    if (region->facts)
        region->facts->imbalance = (pk_list){0};
    if (!slowest.slowest_ns || ranks < 2)
        return;
    PK_PUSH(pk_arena_of(region), &pk_edit_facts(region)->imbalance, pk_imbalance,
            {(double)slowest.slowest_ns * (double)ranks / sum, slowest.rank, ranks, {0}});
}

/* ---- From the threads' own regions ---- */

/* A thread's share of a summed region, or of the whole. */
typedef struct thread_share {
    const pk_node *thread, *node;
} thread_share;

static int by_thread_identity(const void *left, const void *right) {
    const pk_node *a = ((const thread_share *)left)->thread;
    const pk_node *b = ((const thread_share *)right)->thread;
    return PK_ORDER(a->rank, b->rank) ?: PK_ORDER(a->pid, b->pid) ?: PK_ORDER(a->tid, b->tid);
}

/* Nobody knows the shared row's slowest thread, but it took no less than their mean. */
static pk_load load_of_shared_row(const thread_share *share) {
    int64_t calls = share->node->calls, elapsed_ns = pk_or(share->node->elapsed_ns, 0);
    int64_t threads = pk_or(pk_facts_of(share->thread)->thread_count, calls);
    int64_t at_most = threads < calls ? threads : calls;
    return (pk_load){.rank = pk_or(share->thread->rank, 0),
                     .slowest_ns = at_most > 0 ? elapsed_ns / at_most : 0};
}

/* A thread has several rows if results that were taken one after another have been added up. */
static pk_load next_thread_load(pk_list shares, size_t *next) {
    const thread_share *first = &PK_AT(const thread_share, shares, (*next)++);
    if (pk_is_shared_row(first->thread))
        return load_of_shared_row(first);
    int64_t elapsed_ns = pk_or(first->node->elapsed_ns, 0);
    for (; *next < shares.count && first->thread->tid != PK_ABSENT; ++*next) {
        const thread_share *share = &PK_AT(const thread_share, shares, *next);
        if (by_thread_identity(first, share))
            break;
        elapsed_ns = pk_capped_sum(elapsed_ns, pk_or(share->node->elapsed_ns, 0));
    }
    return load_of_one_thread(elapsed_ns, pk_or(first->thread->rank, 0), first->thread->tid);
}

typedef struct row_scales {
    pk_list ranks;         /* of a job; else empty */
    pk_list partial_ranks; /* of int64_t */
} row_scales;

static bool has_number(pk_list numbers, int64_t wanted) {
    PK_EACH (const int64_t, number, numbers)
        if (*number == wanted)
            return true;
    return false;
}

static void weigh_shares(const row_scales *scales, pk_node *region, pk_list shares) {
    pk_arena scratch = {0};
    pk_list loads = {0}, partial = {0};
    int64_t accounted_ns = 0;
    PK_EACH (const int64_t, rank, scales->partial_ranks)
        PK_PUSH(&scratch, &partial, int64_t, *rank);
    PK_EACH (const thread_share, share, shares) {
        int64_t rank = pk_or(share->thread->rank, 0);
        accounted_ns = pk_capped_sum(accounted_ns, pk_or(share->node->elapsed_ns, 0));
        if (share->node->discarded > 0 && scales->ranks.count && !has_number(partial, rank))
            PK_PUSH(&scratch, &partial, int64_t, rank);
    }
    for (size_t next = 0; next < shares.count;) {
        bool lost_calls = PK_AT(const thread_share, shares, next).node->discarded > 0;
        pk_load load = next_thread_load(shares, &next);
        load.is_partial = lost_calls || has_number(partial, load.rank);
        PK_PUSH(&scratch, &loads, pk_load, load);
    }
    if (accounted_ns == region->elapsed_ns) {
        pk_weigh_threads(region, loads);
        if (scales->ranks.count)
            pk_weigh_ranks(region, loads, (int64_t)scales->ranks.count - partial.count);
    }
    pk_arena_end(&scratch, &pk_arena_of(region)->failed);
}

static void weigh_inner_regions(const row_scales *scales, pk_node *parent, pk_list shares) {
    if (!parent->regions.count)
        return;
    pk_arena scratch = {0};
    pk_index inner = {0};
    /* Lists that grew as they filled would take four times the memory. */
    PK_EACH (const thread_share, share, shares) {
        PK_EACH_NODE (region, share->node->regions) {
            pk_entry *entry = pk_index_add(&scratch, &inner, region->name);
            if (entry)
                entry->items.capacity++;
        }
    }
    PK_EACH (const thread_share, share, shares)
        PK_EACH_NODE (region, share->node->regions)
            pk_index_push(&scratch, &inner, region->name, &(thread_share){share->thread, region},
                          sizeof(thread_share));
    PK_EACH_NODE (region, parent->regions) {
        const pk_entry *entry = pk_index_find(&inner, region->name);
        if (!entry)
            continue;
        weigh_shares(scales, region, entry->items);
        weigh_inner_regions(scales, region, entry->items);
    }
    pk_arena_end(&scratch, &pk_arena_of(parent)->failed);
}

void pk_weigh_by_thread_rows(pk_node *whole) {
    const pk_facts *facts = pk_facts_of(whole);
    /* The threads of repeats are the last run's, and the regions are medians. */
    if (facts->threads.count < 2 || !whole->regions.count || facts->runs > 1)
        return;
    pk_arena scratch = {0};
    row_scales scales = {.ranks = facts->ranks};
    pk_list shares = {0};
    PK_EACH_NODE (rank, facts->ranks)
        if (pk_is_partial_rank(rank))
            PK_PUSH(&scratch, &scales.partial_ranks, int64_t, pk_or(rank->rank, 0));
    PK_EACH_NODE (thread, facts->threads)
        if (thread->regions.count)
            PK_PUSH(&scratch, &shares, thread_share, {thread, thread});
    pk_list_sort(shares, sizeof(thread_share), by_thread_identity);
    weigh_inner_regions(&scales, whole, shares);
    pk_arena_end(&scratch, &pk_arena_of(whole)->failed);
}
