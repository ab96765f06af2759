/* Each simulated thread's and process's counts, for --per-thread. */
#include "simulate.h"

#include <stdlib.h>

/* A thread through all its execs, or a process. */
typedef struct life {
    sim_thread sum;
    int64_t threads; /* 0 if the record with this number begins none */
} life;

static void absorb(sim_thread *sum, const sim_thread *part) {
    for (size_t cost = 0; cost < SIM_COSTS; cost++)
        sum->costs[cost] += part->costs[cost];
    if (part->ended_ns > sum->ended_ns)
        sum->ended_ns = part->ended_ns;
}

sim_formula formula_of(const char *event) {
    pk_parsed_name parsed;
    pk_parse_name((pk_span){event, strcspn(event, ":")}, &parsed);
    return pk_modelled_event(parsed.row ? parsed.row : parsed.generic).formula;
}

static pk_value share_of(pk_value total, const sim_thread *sum) {
    if (total.source == PAPIKIT_SOURCE_VALGRIND) {
        total.count = pk_simulated_count(formula_of(total.event), sum->costs);
    } else if (total.count != PK_ABSENT) {
        total.count = PK_ABSENT;
        total.quality = PAPIKIT_QUALITY_NOT_COUNTED;
        total.reason = "under --simulate, only simulated events are counted for each thread";
    }
    return total;
}

static pk_node *add_life(pk_node *whole, pk_list *members, const sim_thread *sum) {
    pk_node *member = pk_add_node(whole, members);
    bool has_times = sum->began_ns >= 0 && sum->ended_ns >= sum->began_ns;
    member->rank = pk_or(whole->rank, 0);
    member->pid = sum->pid;
    member->name = pk_name(whole, sum->name);
    member->elapsed_ns = has_times ? sum->ended_ns - sum->began_ns : 0;
    PK_EACH_VALUE (total, whole) {
        pk_value value = share_of(total, sum);
        pk_add_value(member, &value);
    }
    return member;
}

/* Joins each record to that of the thread that called exec. `owners` maps one to the other. */
static void gather_threads(pk_simulation run, size_t count, life *threads, size_t *owners) {
    int64_t now = papikit_real_ns();
    for (size_t i = 0; i < count; i++) {
        sim_thread record = simulated_thread(run, i);
        record.ended_ns = record.state == SIM_ENDED ? record.ended_ns : now;
        bool continues = record.origin == SIM_BY_EXEC && record.parent < i;
        owners[i] = continues ? owners[record.parent] : i;
        life *thread = &threads[owners[i]];
        if (continues) {
            absorb(&thread->sum, &record);
            memcpy(thread->sum.name, record.name, sizeof record.name);
        } else {
            *thread = (life){record, record.state != SIM_UNUSED};
        }
    }
}

void report_simulated_threads(pk_node *whole, pk_simulation run) {
    size_t count = pk_simulated_threads(run);
    life *threads = allocated(calloc(2 * count + 1, sizeof *threads)), *processes = threads + count;
    size_t *owners = allocated(calloc(count + 1, sizeof *owners));
    gather_threads(run, count, threads, owners);
    pk_facts *facts = pk_edit_facts(whole);
    for (const life *thread = threads; thread < threads + count; thread++) {
        if (!thread->threads)
            continue;
        add_life(whole, &facts->threads, &thread->sum)->tid = thread->sum.tid;
        life *process = &processes[thread->sum.process];
        if (process->threads++)
            absorb(&process->sum, &thread->sum);
        else
            process->sum = thread->sum;
    }
    for (const life *process = processes; process < processes + count; process++)
        if (process->threads)
            pk_edit_facts(add_life(whole, &facts->processes, &process->sum))->thread_count =
                process->threads;
    free(owners);
    free(threads);
}
