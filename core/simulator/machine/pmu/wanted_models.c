/* Starting the models that a counter needs, in whichever process it counts. */
#include "pmu.h"

bool ask_for_models(uint32_t record, uint32_t models) {
    __atomic_or_fetch(&table->threads[record].wanted_models, models, __ATOMIC_SEQ_CST);
    return models & ~table->models & ~SIM_DIRECTIONS;
}

/* A process looks after each time slice and system call. One that is in a slice now would count the
 * rest of it without the models. It may also have been stopped there, or killed. */
void wait_for_models(uint32_t record) {
    enum { NAP_NS = 100000, MOST_NAPS = 10000 };
    const volatile sim_thread *target = &table->threads[record];
    for (int naps = 0; naps < MOST_NAPS && target->state == SIM_RUNNING &&
                       target->wanted_models & ~target->models;
         naps++)
        ASK_KERNEL(__NR_nanosleep, (UWord) & (struct vki_timespec){.tv_nsec = NAP_NS});
}

void start_wanted_models(ThreadId thread) {
    if (record_of(thread)->wanted_models)
        start_models(thread, record_of(thread)->wanted_models);
}

void start_models_after_call(system_call *call) {
    start_wanted_models(call->thread);
}
