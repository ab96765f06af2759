/* The limits on descriptors, the stack and memory, as the program would have them natively.
 *
 * Valgrind keeps a dozen descriptors of its own just above the soft limit that it starts with, and
 * so lets no one raise that. We have it put them higher. The kernel's limits are then valgrind's,
 * and the program's are kept here until an exec. */
#include "machine.h"

/* The kernel's table of descriptors grows to hold valgrind's, and each fork copies it. */
enum { DESCRIPTORS_AT_LEAST = 1 << 16 };

/* Valgrind would allow no more than the first. It reserves the whole of the stack at the start. */
enum { VALGRINDS_STACK_BYTES = 16 << 20, MOST_STACK_BYTES = 1 << 30 };

#define UNLIMITED (~0UL)

typedef struct vki_rlimit limit;

static limit descriptors;

/* The linker sends valgrind's reading of its limits here, before it reads its options.
 * NOLINTBEGIN(bugprone-reserved-identifier) */
Int __real_vgPlain_getrlimit(Int resource, limit *found);

Int __wrap_vgPlain_getrlimit(Int resource, limit *found) {
    Int status = __real_vgPlain_getrlimit(resource, found);
    if (status != 0 || table)
        return status;
    if (resource == VKI_RLIMIT_NOFILE) {
        descriptors = *found;
        found->rlim_cur = VG_MIN(VG_MAX(found->rlim_cur, DESCRIPTORS_AT_LEAST), found->rlim_max);
    } else if (resource == VKI_RLIMIT_STACK && found->rlim_cur > VALGRINDS_STACK_BYTES) {
        VG_(clo_main_stacksize) = (Word)VG_MIN(found->rlim_cur, MOST_STACK_BYTES);
    }
    return status;
}
/* NOLINTEND(bugprone-reserved-identifier) */

static void have_valgrind_enforce_limit(void) {
    VG_(fd_soft_limit) = (Int)VG_MIN(descriptors.rlim_cur, (UWord)VG_(fd_hard_limit));
}

void restore_limits(void) {
    if (options.descriptor_limit >= 0)
        descriptors.rlim_max = (UWord)options.descriptor_limit;
    have_valgrind_enforce_limit();
}

static Word kernels_limit(UWord resource, const limit *wanted, limit *old) {
    return ASK_KERNEL(__NR_prlimit64, 0, resource, (UWord)wanted, (UWord)old);
}

/* Raising a hard limit takes privilege. */
static bool may_raise_hard_limit(UWord wanted) {
    limit kernels;
    kernels_limit(VKI_RLIMIT_NOFILE, NULL, &kernels);
    if (wanted <= kernels.rlim_max)
        return ASK_KERNEL(__NR_geteuid) == 0;
    return kernels_limit(VKI_RLIMIT_NOFILE, &(limit){kernels.rlim_cur, wanted}, NULL) == 0;
}

static Word exchange_descriptor_limit(Addr wanted_at, Addr old_at) {
    if ((wanted_at && !is_readable(wanted_at, sizeof(limit))) ||
        (old_at && !is_writable(old_at, sizeof(limit))))
        return -VKI_EFAULT;
    limit wanted = wanted_at ? *(const limit *)wanted_at : descriptors;
    if (wanted.rlim_cur > wanted.rlim_max)
        return -VKI_EINVAL;
    if (wanted.rlim_max > descriptors.rlim_max && !may_raise_hard_limit(wanted.rlim_max))
        return -VKI_EPERM;
    if (old_at)
        *(limit *)old_at = descriptors;
    descriptors = wanted;
    have_valgrind_enforce_limit();
    return 0;
}

handling answer_limit(system_call *call) {
    const UWord *arguments = call->arguments;
    bool has_pid = call->number == __NR_prlimit64;
    bool is_own = !has_pid || !(Int)arguments[0] || (Int)arguments[0] == ASK_KERNEL(__NR_getpid);
    if (!is_own || (UInt)arguments[has_pid] != VKI_RLIMIT_NOFILE)
        return BY_VALGRIND;
    if (has_pid)
        return answer_with(call, exchange_descriptor_limit(arguments[2], arguments[3]));
    bool sets = call->number == __NR_setrlimit;
    return answer_with(call,
                       exchange_descriptor_limit(sets ? arguments[1] : 0, sets ? 0 : arguments[1]));
}

void notice_no_descriptor(system_call *call) {
    if (call->result == -VKI_EMFILE && descriptors.rlim_cur > (UWord)VG_(fd_soft_limit))
        report_trouble(SIM_DESCRIPTORS_REFUSED);
}

/* Valgrind only remembers it, since the kernel would hold valgrind's own memory to it. */
void notice_data_limit(system_call *call) {
    const UWord *arguments = call->arguments + (call->number == __NR_prlimit64);
    if ((UInt)arguments[0] == VKI_RLIMIT_DATA && arguments[1] && !has_failed(call) &&
        VG_(client_rlimit_data).rlim_cur != UNLIMITED)
        report_trouble(SIM_MEMORY_LIMITED);
}

static bool is_limited(UWord resource) {
    limit kernels;
    return kernels_limit(resource, NULL, &kernels) == 0 && kernels.rlim_cur != UNLIMITED;
}

void notice_no_memory(system_call *call) {
    enum { ADDRESS_SPACE = 9 }; /* RLIMIT_AS */
    if (call->result == -VKI_ENOMEM && (is_limited(VKI_RLIMIT_DATA) || is_limited(ADDRESS_SPACE)))
        report_trouble(SIM_MEMORY_LIMITED);
}

void hand_limits_on(bool is_simulated) {
    limit handed = descriptors;
    /* The next valgrind needs room above a hard limit that the program has lowered. */
    if (is_simulated) {
        kernels_limit(VKI_RLIMIT_NOFILE, NULL, &handed);
        handed.rlim_cur = descriptors.rlim_cur;
        options.descriptor_limit = (Int)descriptors.rlim_max;
    } else {
        kernels_limit(VKI_RLIMIT_DATA, &VG_(client_rlimit_data), NULL);
    }
    kernels_limit(VKI_RLIMIT_NOFILE, &handed, NULL);
    kernels_limit(VKI_RLIMIT_STACK, &VG_(client_rlimit_stack), NULL);
}
