/* What a result records of the place where it was measured, to explain a change that the code did
 * not cause. */
#include "../simulator/protocol.h"
#include "result.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/utsname.h>
#include <unistd.h>
#if defined(__x86_64__)
#include <cpuid.h>
#endif

enum { MAX_RECORDED = 32, MAX_RECORDED_BYTES = 1024 };

/* The variables that change what is run or counted, with a space on each side. Results get
 * published, so each is named in full: a prefix such as OMP_ would take in OMP_PASSWORD. */
static const char recorded_variables[] =
    /* The C library and the loader. */
    " GLIBC_TUNABLES LD_PRELOAD LD_LIBRARY_PATH LD_AUDIT LD_BIND_NOW LD_BIND_NOT LD_HWCAP_MASK"
    " LANG LC_ALL LC_COLLATE LC_CTYPE TZ MALLOC_ARENA_MAX MALLOC_ARENA_TEST MALLOC_CHECK_"
    " MALLOC_MMAP_MAX_ MALLOC_MMAP_THRESHOLD_ MALLOC_PERTURB_ MALLOC_TOP_PAD_"
    " MALLOC_TRIM_THRESHOLD_ MALLOC_CONF"
    /* Counting. */
    " LIBPFM_DISABLED_PMUS LIBPFM_ENCODE_INACTIVE LIBPFM_FORCE_PMU LIBPFM_PROC_CPUINFO"
    " PAPI_CSV_EVENT_FILE PAPI_USER_EVENTS_FILE PAPI_ALLOW_STOLEN PAPI_MULTIPLEX PAPI_EVENTS"
    " PAPI_DISABLE_COMPONENTS PAPI_FORCE_MULTIPLEX PAPIKIT_EVENTS PAPIKIT_REGIONS PAPIKIT_SOURCES"
    " PAPIEX_DEFAULT_ARGS"
    /* OpenMP. */
    " OMP_NUM_THREADS OMP_THREAD_LIMIT OMP_DYNAMIC OMP_NESTED OMP_MAX_ACTIVE_LEVELS OMP_SCHEDULE"
    " OMP_PLACES OMP_PROC_BIND OMP_STACKSIZE OMP_WAIT_POLICY OMP_CANCELLATION OMP_ALLOCATOR"
    " OMP_MAX_TASK_PRIORITY OMP_NUM_TEAMS OMP_TEAMS_THREAD_LIMIT OMP_TARGET_OFFLOAD"
    " GOMP_CPU_AFFINITY GOMP_SPINCOUNT GOMP_STACKSIZE KMP_AFFINITY KMP_ALL_THREADS KMP_BLOCKTIME"
    " KMP_HW_SUBSET KMP_LIBRARY KMP_STACKSIZE"
    /* Other thread pools, and libraries that choose their code by processor. */
    " MKL_NUM_THREADS MKL_DOMAIN_NUM_THREADS MKL_DYNAMIC MKL_CBWR MKL_ENABLE_INSTRUCTIONS"
    " MKL_THREADING_LAYER MKL_DEBUG_CPU_TYPE OPENBLAS_NUM_THREADS OPENBLAS_CORETYPE"
    " OPENBLAS_MAIN_FREE OPENBLAS_THREAD_TIMEOUT BLIS_NUM_THREADS BLIS_ARCH_TYPE BLIS_JC_NT"
    " BLIS_PC_NT BLIS_IC_NT BLIS_JR_NT BLIS_IR_NT RAYON_NUM_THREADS OPENSSL_ia32cap"
    " NPY_DISABLE_CPU_FEATURES NPY_ENABLE_CPU_FEATURES"
    /* Runtimes. */
    " PYTHONHASHSEED PYTHONMALLOC PYTHONOPTIMIZE PYTHONDEVMODE PYTHONTRACEMALLOC"
    " PYTHONDONTWRITEBYTECODE PYTHONPERFSUPPORT PYTHON_GIL PYTHON_JIT OCAMLRUNPARAM CAMLRUNPARAM"
    " GHCRTS JULIA_NUM_THREADS JULIA_NUM_GC_THREADS JULIA_CPU_TARGET GOGC GOMAXPROCS GOMEMLIMIT"
    " GODEBUG PERL_HASH_SEED ";

/* From papikit_environment_record(). Guarded by PK_LOCK_NAMES. */
static pk_setting recorded_settings[MAX_RECORDED];

/* Each name and value, ending in a NUL, as of the last result: a scope may make one every few
 * microseconds. Guarded by PK_LOCK_NAMES. */
static struct {
    pk_text packed;
    uint64_t fingerprint;
} latest_environment;

static char processor_name[128], libc_name[64];

#if defined(__x86_64__)
/* Not /proc/cpuinfo, which some kernels take tens of milliseconds to write. */
static void name_processor(void) {
    unsigned brand[13] = {0}, signature = 0, unused;
    for (unsigned leaf = 0; leaf < 3; leaf++) {
        unsigned *words = brand + 4 * (size_t)leaf;
        __get_cpuid(0x80000002 + leaf, words, words + 1, words + 2, words + 3);
    }
    __get_cpuid(1, &signature, &unused, &unused, &unused);
    pk_span name = pk_trim((const char *)brand, strlen((const char *)brand));
    snprintf(processor_name, sizeof processor_name, "%.*s (family %u, model %u)", (int)name.length,
             name.start, (signature >> 8 & 0xf) + (signature >> 20 & 0xff),
             (signature >> 4 & 0xf) | (signature >> 12 & 0xf0));
}
#else
static void name_processor(void) {
    char identity[32] = "";
    pk_read_small_file("/sys/devices/system/cpu/cpu0/regs/identification/midr_el1", identity,
                       sizeof identity);
    unsigned long long midr = strtoull(identity, NULL, 16);
    snprintf(processor_name, sizeof processor_name, "arm64 (implementer %#llx, part %#llx)",
             midr >> 24 & 0xff, midr >> 4 & 0xfff);
}
#endif

static void name_machine(void) {
    name_processor();
#ifdef _CS_GNU_LIBC_VERSION
    confstr(_CS_GNU_LIBC_VERSION, libc_name, sizeof libc_name);
#endif
}

int32_t papikit_environment_record(const char *name, const char *value) {
    if (!name || !value)
        return pk_null_argument();
    if (!*name)
        return pk_fail(PAPIKIT_EINVAL, "the name to record is empty");
    if (strlen(name) > MAX_RECORDED_BYTES || strlen(value) > MAX_RECORDED_BYTES)
        return pk_fail(PAPIKIT_ELIMIT, "a recorded name or value is at most %d bytes",
                       MAX_RECORDED_BYTES);
    pk_setting setting = {pk_lasting("%s", name), pk_lasting("%s", value)};
    if (strcmp(setting.name, name) != 0 || strcmp(setting.value, value) != 0)
        return pk_out_of_memory();
    size_t at = 0;
    pk_lock(PK_LOCK_NAMES);
    while (at < MAX_RECORDED && recorded_settings[at].name &&
           recorded_settings[at].name != setting.name)
        at++;
    if (at < MAX_RECORDED)
        recorded_settings[at] = setting;
    latest_environment.fingerprint = 0;
    pk_unlock(PK_LOCK_NAMES);
    if (at == MAX_RECORDED)
        return pk_fail(PAPIKIT_ELIMIT, "at most %d names can be recorded", MAX_RECORDED);
    return PAPIKIT_OK;
}

static bool is_recorded(const char *name, size_t length) {
    char spaced[32] = " ";
    if (length + 3 > sizeof spaced || memchr(name, ' ', length))
        return false;
    *(char *)mempcpy(spaced + 1, name, length) = ' ';
    return strstr(recorded_variables, spaced);
}

/* The commands preload libraries of their own, whose paths say nothing. */
static const char *users_preloads(pk_arena *arena, const char *list) {
    pk_text kept = {0};
    for (size_t length; *list; list += length + (list[length] != '\0')) {
        length = strcspn(list, ": ");
        bool ours = memmem(list, length, "libpapikit-", strlen("libpapikit-"));
        if (length && !ours)
            pk_text_printf(&kept, "%s%.*s", kept.length ? ":" : "", (int)length, list);
    }
    return pk_intern_text(arena, &kept);
}

static int by_setting_name(const void *left, const void *right) {
    return strcmp(((const pk_setting *)left)->name, ((const pk_setting *)right)->name);
}

pk_list pk_recorded_variables(pk_arena *arena) {
    pk_list found = {0};
    for (char **variable = environ; variable && *variable; variable++) {
        const char *equals = strchr(*variable, '=');
        if (!equals || !is_recorded(*variable, (size_t)(equals - *variable)) ||
            strcmp(equals + 1, SIM_PRESETS_PATH) == 0)
            continue;
        const char *name = pk_intern_printf(arena, "%.*s", (int)(equals - *variable), *variable);
        bool preloads = strcmp(name, "LD_PRELOAD") == 0;
        const char *value = (preloads ? users_preloads : pk_intern)(arena, equals + 1);
        if ((*value || !preloads) && !pk_setting_in(found, name))
            PK_PUSH(arena, &found, pk_setting, {name, value});
    }
    pk_list_sort(found, sizeof(pk_setting), by_setting_name);
    return found;
}

static void pack_setting(pk_text *packed, const char *name, const char *value) {
    for (size_t at = 0; at < packed->length; at += strlen(packed->bytes + at) + 1) {
        if (strcmp(packed->bytes + at, name) == 0)
            return;
        at += strlen(packed->bytes + at) + 1;
    }
    pk_text_append(packed, name, strlen(name) + 1);
    pk_text_append(packed, value, strlen(value) + 1);
}

static pk_text packed_environment(void) {
    pk_arena scratch = {0};
    pk_list settings = {0}, variables = pk_recorded_variables(&scratch);
    struct utsname system = {0};
    uname(&system);
    for (size_t i = 0; i < MAX_RECORDED && recorded_settings[i].name; i++)
        PK_PUSH(&scratch, &settings, pk_setting, recorded_settings[i]);
    PK_PUSH(&scratch, &settings, pk_setting, {"processor", processor_name});
    if (*libc_name)
        PK_PUSH(&scratch, &settings, pk_setting, {"libc", libc_name});
    PK_PUSH(&scratch, &settings, pk_setting, {"kernel", system.release});
    PK_PUSH(&scratch, &settings, pk_setting, {"papikit", PAPIKIT_VERSION});
    PK_EACH (const pk_setting, variable, variables)
        PK_PUSH(&scratch, &settings, pk_setting, *variable);
    pk_text packed = {0};
    PK_EACH (const pk_setting, setting, settings)
        if (!packed.failed)
            pack_setting(&packed, pk_intern(&scratch, setting->name),
                         pk_intern(&scratch, setting->value));
    pk_arena_end(&scratch, &packed.failed);
    return packed;
}

/* Setting a variable replaces its string, so the strings' addresses tell of any change. */
static uint64_t variables_fingerprint(void) {
    uint64_t fingerprint = 1;
    for (char **variable = environ; variable && *variable; variable++)
        fingerprint = fingerprint * 0x100000001b3U + (uintptr_t)*variable;
    return fingerprint;
}

/* A copy in `arena` of the packed environment, and its length. */
static const char *copy_of_environment(pk_arena *arena, size_t *length) {
    uint64_t fingerprint = variables_fingerprint();
    pk_lock(PK_LOCK_NAMES);
    if (fingerprint != latest_environment.fingerprint || latest_environment.packed.failed) {
        free(latest_environment.packed.bytes);
        latest_environment.packed = packed_environment();
        latest_environment.fingerprint = fingerprint;
    }
    arena->failed |= latest_environment.packed.failed;
    char *copy = pk_arena_take(arena, latest_environment.packed.length);
    *length = copy ? latest_environment.packed.length : 0;
    if (*length)
        memcpy(copy, latest_environment.packed.bytes, *length);
    pk_unlock(PK_LOCK_NAMES);
    return copy;
}

void pk_add_environment(pk_node *whole) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, name_machine);
    pk_facts *facts = pk_edit_facts(whole);
    size_t length;
    const char *packed = copy_of_environment(pk_arena_of(whole), &length);
    for (size_t at = 0; at < length;) {
        const char *name = packed + at, *value = name + strlen(name) + 1;
        PK_PUSH(pk_arena_of(whole), &facts->environment, pk_setting, {name, value});
        at = (size_t)(value - packed) + strlen(value) + 1;
    }
    struct utsname system;
    if (uname(&system) == 0)
        facts->host = pk_name(whole, system.nodename);
}
