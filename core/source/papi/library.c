/* Initialising libpapi and registering threads, while others in the process may do the same. */
#include "../../base/lifecycle.h"
#include "libpapi.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

/* libpapi's table of sets doubles when it is full. We grow it once, and then stay inside it. */
enum { GROWN_TABLE = 1024, SETS_LEFT_FOR_OTHERS = 64 };

/* A slot of libpapi's thread storage that it has not used since 6.0, and is not one of the two
 * that it offers to programs. */
enum { REGISTRATION_SLOT = PAPI_TLS_HIGH_LEVEL };

static struct {
    int *mark;
    int generation; /* numbers the initialisation that we joined; 0 until we join one */
    int spare_sets;
} library;

static _Thread_local struct {
    int generation; /* the initialisation under which this thread last used libpapi */
    bool ours;      /* this copy of the core registered the thread, and so must unregister it */
} membership;

static unsigned long kernel_thread_id(void) {
    return (unsigned long)syscall(SYS_gettid);
}

/* Short of descriptors, libpapi's init would disable its components for good. */
static bool has_spare_descriptors(void) {
    int files[4];
    size_t count = 0;
    while (count < PK_COUNT(files) && (files[count] = open("/", O_PATH | O_CLOEXEC)) >= 0)
        count++;
    for (size_t i = 0; i < count; i++)
        close(files[i]);
    return count == PK_COUNT(files);
}

static void grow_set_table(void) {
    int sets[GROWN_TABLE / 2 + 1];
    size_t count = 0;
    for (; count < PK_COUNT(sets); count++) {
        sets[count] = PAPI_NULL;
        if (PAPI_create_eventset(&sets[count]) != PAPI_OK)
            break;
    }
    library.spare_sets = count == PK_COUNT(sets) ? GROWN_TABLE - SETS_LEFT_FOR_OTHERS : (int)count;
    while (count)
        PAPI_destroy_eventset(&sets[--count]);
}

/* A shutdown frees the uncore component's table of events but keeps pointing at it. Unless the
 * component is off, the next init writes there as it loads the presets. */
static void disable_freed_uncore(void) {
    int index = PAPI_get_component_index("perf_event_uncore");
    PAPI_component_info_t *uncore = (PAPI_component_info_t *)PAPI_get_component_info(index);
    if (uncore && !uncore->disabled && uncore->num_native_events &&
        PAPI_disable_component(index) == PAPI_OK)
        snprintf(uncore->disabled_reason, sizeof uncore->disabled_reason,
                 "it cannot start again after PAPI_shutdown; write its events as PMU/NAME/");
}

/* Initialises libpapi if need be, and records which initialisation this is, so that we notice a
 * later shutdown. The number, our "mark", goes in a spare field of libpapi's hardware description,
 * where every copy of the core sees it. libpapi's thread storage would not do: a shutdown leaves
 * other threads pointing at freed memory. */
static int32_t join_library(void) {
    if (!has_spare_descriptors())
        return PAPIKIT_EMFILE;
    /* Two inits at once hang, and stderr's is the one lock that all copies of the core share. */
    flockfile(stderr);
    const PAPI_hw_info_t *hardware = PAPI_is_initialized() ? PAPI_get_hardware_info() : NULL;
    /* A forked child must initialise again. It can tell from the pid beside the mark. */
    bool fresh = !hardware || (hardware->reserved[1] && hardware->reserved[1] != getpid());
    if (!hardware)
        disable_freed_uncore();
    int version = PAPI_library_init(PAPI_VER_CURRENT);
    hardware = version == PAPI_VER_CURRENT ? PAPI_get_hardware_info() : NULL;
    if (hardware) {
        PAPI_thread_init(kernel_thread_id);
        library.mark = (int *)hardware->reserved;
        if (!library.mark[0]) {
            library.mark[0] = (int)((papikit_real_ns() >> 8 & 0x3fffffff) | 1);
            library.mark[1] = getpid();
        }
        library.generation = library.mark[0];
        library.spare_sets = -1;
        if (fresh) {
            membership.generation = 0;
            membership.ours = true;
        }
    }
    funlockfile(stderr);
    if (hardware)
        return PAPIKIT_OK;
    return version == PAPI_ENOMEM ? PAPIKIT_ENOMEM : PAPIKIT_ENOINIT;
}

static int registered_threads(void) {
    int count = 0;
    return PAPI_list_threads(NULL, &count) == PAPI_OK ? count : -1;
}

static int32_t join_thread(void) {
    if (membership.generation && membership.generation != library.generation) {
        /* libpapi was shut down. If another thread did that, libpapi would use this thread's freed
         * registration, so carry on only in a process that never had another thread. */
        if (!pk_is_single_threaded())
            return PAPIKIT_ECLOST;
        membership.ours = false;
    }
    int before = membership.generation == library.generation ? 0 : registered_threads();
    void *registration = NULL;
    if (PAPI_register_thread() != PAPI_OK ||
        PAPI_get_thr_specific(REGISTRATION_SLOT, &registration) != PAPI_OK)
        return PAPIKIT_ENOMEM;
    if (membership.generation != library.generation)
        membership.ours |= registered_threads() > before;
    membership.generation = library.generation;
    if (!registration) /* NOLINTNEXTLINE(performance-no-int-to-ptr): only ever compared */
        PAPI_set_thr_specific(REGISTRATION_SLOT, (void *)(uintptr_t)papikit_real_ns());
    if (library.spare_sets < 0)
        grow_set_table();
    return PAPIKIT_OK;
}

int32_t pk_papi_enter(void) {
    pk_lock(PK_LOCK_LIBPAPI);
    bool joined = library.generation && *library.mark == library.generation;
    int32_t status = joined ? PAPIKIT_OK : join_library();
    if (!status)
        status = join_thread();
    if (status)
        pk_unlock(PK_LOCK_LIBPAPI);
    return status;
}

void pk_papi_leave(void) {
    pk_unlock(PK_LOCK_LIBPAPI);
}

pk_papi_ticket pk_papi_current_ticket(void) {
    pk_papi_ticket ticket = {library.mark, library.generation, NULL};
    PAPI_get_thr_specific(REGISTRATION_SLOT, &ticket.registration);
    return ticket;
}

bool pk_papi_still_registered(const pk_papi_ticket *ticket) {
    void *registration = NULL;
    return pk_papi_still_alive(ticket) &&
           PAPI_get_thr_specific(REGISTRATION_SLOT, &registration) == PAPI_OK &&
           registration == ticket->registration;
}

int *pk_papi_spare_sets(void) {
    return &library.spare_sets;
}

void pk_papi_thread_exits(void) {
    if (!membership.ours)
        return;
    pk_lock(PK_LOCK_LIBPAPI);
    if (library.generation && membership.generation == *library.mark)
        PAPI_unregister_thread();
    pk_unlock(PK_LOCK_LIBPAPI);
    membership.generation = 0;
    membership.ours = false;
}

void pk_papi_forked(void) {
    library.generation = 0;
    membership.generation = 0;
    membership.ours = false;
}
