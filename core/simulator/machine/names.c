/* Giving a new program the names that it would have natively: its argv[0], its process's name, and
 * /proc/self/cmdline and exe. Valgrind has only its path, and the kernel knows only valgrind. */
#include "machine.h"

#include <pub_tool_xarray.h>

#include <pub_tool_clientstate.h>
#include <pub_tool_libcfile.h>
#include <pub_tool_libcprint.h>
#include <pub_tool_libcproc.h>

/* On the first stack, argc and argv come just before the environment. Each interpreter of a script
 * has put words before those that valgrind was given. */
static HChar **find_arguments(bool *is_script) {
    UWord given = 1 + (UWord)VG_(sizeXA)(VG_(args_for_client)), count = given;
    while ((UWord) * (VG_(client_envp) - count - 2) != count)
        count++;
    *is_script = count > given;
    return VG_(client_envp) - count - 1;
}

/* Where it fits, the name ends where the path did: setproctitle expects the words to adjoin. */
static void rename_argument(HChar **argument, const HChar *name) {
    SizeT size = VG_(strlen)(name) + 1, room = VG_(strlen)(*argument) + 1;
    if (size <= room) {
        *argument = VG_(strcpy)(*argument + room - size, name);
        return;
    }
    SysRes mapped =
        VG_(am_mmap_anon_float_client)(VG_PGROUNDUP(size), VKI_PROT_READ | VKI_PROT_WRITE);
    tl_assert2(!sr_isError(mapped), "out of memory for argv[0]");
    *argument = VG_(strcpy)((HChar *)sr_Res(mapped), name);
}

static void rewrite_command_line(HChar **words) {
    VG_(lseek)(VG_(cl_cmdline_fd), 0, VKI_SEEK_SET);
    ASK_KERNEL(__NR_ftruncate, (UWord)VG_(cl_cmdline_fd), 0);
    for (; *words; words++)
        VG_(write)(VG_(cl_cmdline_fd), *words, (Int)VG_(strlen)(*words) + 1);
}

/* Valgrind 3.19 takes the script itself for the program's file. */
static void open_as_program(const HChar *interpreter) {
    Int file = VG_(fd_open)(interpreter, VKI_O_RDONLY, 0);
    if (file < 0)
        return;
    VG_(close)(VG_(cl_exec_fd));
    VG_(cl_exec_fd) = VG_(safe_fd)(file);
}

void restore_names(void) {
    bool is_script;
    HChar **words = find_arguments(&is_script);
    if (is_script)
        open_as_program(words[0]);
    else if (options.first_argument)
        rename_argument(&words[0], options.first_argument);
    rewrite_command_line(words);
    ASK_KERNEL(__NR_prctl, VKI_PR_SET_NAME, (UWord)program_name());
}

/* What follows the prefix, or NULL. */
static const HChar *after(const HChar *text, const HChar *prefix) {
    SizeT length = VG_(strlen)(prefix);
    return text && VG_(strncmp)(text, prefix, length) == 0 ? text + length : NULL;
}

const HChar *after_own_folder(const HChar *path, const HChar *name) {
    HChar by_id[32];
    VG_(snprintf)(by_id, sizeof by_id, "/proc/%ld/", ASK_KERNEL(__NR_getpid));
    const HChar *const folders[] = {"/proc/self/", "/proc/thread-self/", by_id, "/dev/"};
    for (SizeT i = 0; i < COUNT(folders); i++)
        if (after(path, folders[i]))
            return after(after(path, folders[i]), name);
    return NULL;
}

bool is_own_program(const HChar *path) {
    const HChar *rest = after(path, "/proc/") ? after_own_folder(path, "exe") : NULL;
    return rest && !*rest;
}

/* Valgrind sends only open and readlink of /proc/self/exe to the program's file. */
static handling redirect_path(system_call *call, unsigned index) {
    static HChar by_descriptor[32];
    if (is_readable(call->arguments[index], 1) &&
        is_own_program((const HChar *)call->arguments[index])) {
        VG_(snprintf)(by_descriptor, sizeof by_descriptor, OWN_DESCRIPTORS "%d", VG_(cl_exec_fd));
        replace_argument(call, index, (UWord)by_descriptor);
    }
    return BY_VALGRIND;
}

handling redirect_first_path(system_call *call) {
    return redirect_path(call, 0);
}

handling redirect_path_at(system_call *call) {
    return redirect_path(call, 1);
}
