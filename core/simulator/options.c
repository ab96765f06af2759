/* The command line. Valgrind gives its own to each program that is executed, so editing it carries
 * state across exec, whatever the program does to its environment or its user id. */
#include "tool.h"
#include "valgrind_core.h"

#include <pub_tool_xarray.h>

#include <pub_tool_clientstate.h>
#include <pub_tool_libcfile.h>
#include <pub_tool_libcprint.h>
#include <pub_tool_libcproc.h>
#include <pub_tool_mallocfree.h>
#include <pub_tool_vki.h>

#define PREVIOUS_OPTION "--previous-record="
#define LATE_MODELS_OPTION "--late-models="
#define DESCRIPTOR_LIMIT_OPTION "--descriptor-limit="
#define FIRST_ARGUMENT_OPTION "--first-argument="
#define PROGRAM_OPTION "--program="

tool_options options = {
    .table_descriptor = -1, .previous = -1, .descriptor_limit = -1, .program = ""};
static Int log_descriptor;

typedef HChar option_text[48];

static bool has_prefix(const HChar *word, const HChar *prefix) {
    return VG_(strncmp)(word, prefix, VG_(strlen)(prefix)) == 0;
}

static bool read_number(const HChar *word, const HChar *prefix, Int *number) {
    if (!has_prefix(word, prefix))
        return false;
    *number = (Int)VG_(strtoll10)(word + VG_(strlen)(prefix), NULL);
    return true;
}

static bool read_text(const HChar *word, const HChar *prefix, const HChar **text) {
    if (!has_prefix(word, prefix))
        return false;
    *text = word + VG_(strlen)(prefix);
    return true;
}

static Bool read_option(const HChar *word) {
    return read_number(word, SIM_TABLE_OPTION, &options.table_descriptor) ||
           read_number(word, PREVIOUS_OPTION, &options.previous) ||
           read_number(word, LATE_MODELS_OPTION, &options.late_models) ||
           read_number(word, DESCRIPTOR_LIMIT_OPTION, &options.descriptor_limit) ||
           read_text(word, FIRST_ARGUMENT_OPTION, &options.first_argument) ||
           read_text(word, PROGRAM_OPTION, &options.program);
}

/* The linker sends valgrind's reading of its environment and command line here.
 * NOLINTBEGIN(bugprone-reserved-identifier) */
HChar *__real_vgPlain_getenv(const HChar *name);
void __real_vgPlain_split_up_argv(Int count, HChar **words);

/* At an exec valgrind runs its launcher, which runs the tool. The tool is its own launcher, since a
 * tracer would see a stop at each of two execs, and wait for ever after the second. */
HChar *__wrap_vgPlain_getenv(const HChar *name) {
    static HChar tool[VKI_PATH_MAX];
    if (VG_(strcmp)(name, "VALGRIND_LAUNCHER") != 0)
        return __real_vgPlain_getenv(name);
    VG_(snprintf)(tool, sizeof tool, "%s/" SIM_TOOL_FILE, VG_(libdir));
    return tool;
}

/* The last program could not change the path that valgrind handed on, only the options before it.
 * Valgrind loads the program before it lets a tool read those. */
void __wrap_vgPlain_split_up_argv(Int count, HChar **words) {
    const HChar *program = "";
    Int at = 1;
    for (; at < count && *words[at] == '-'; at++)
        read_text(words[at], PROGRAM_OPTION, &program);
    if (*program && at < count)
        words[at] = (HChar *)program;
    __real_vgPlain_split_up_argv(count, words);
}
/* NOLINTEND(bugprone-reserved-identifier) */

static void print_usage(void) {
    VG_(printf)("    none: `papikit stat --simulate` runs this tool\n");
}

void declare_options(void) {
    VG_(needs_command_line_options)(read_option, print_usage, print_usage);
}

static HChar **find_option(const HChar *prefix) {
    for (Word i = VG_(sizeXA)(VG_(args_for_valgrind)); i-- > 0;) {
        HChar **word = VG_(indexXA)(VG_(args_for_valgrind), i);
        if (has_prefix(*word, prefix))
            return word;
    }
    return NULL;
}

/* `text` must last until the exec. */
static void replace_option(HChar *text, const HChar *prefix) {
    HChar **word = find_option(prefix);
    if (word)
        *word = text;
    else
        VG_(addToXA)(VG_(args_for_valgrind), &text);
}

static void set_option(option_text text, const HChar *prefix, Int number) {
    VG_(snprintf)(text, sizeof(option_text), "%s%d", prefix, number);
    replace_option(text, prefix);
}

static void set_text_option(const HChar *prefix, const HChar *value) {
    HChar *text = VG_(malloc)("papikit.option", VG_(strlen)(prefix) + VG_(strlen)(value) + 1);
    replace_option(VG_(strcat)(VG_(strcpy)(text, prefix), value), prefix);
}

static Int protect(option_text text, const HChar *prefix) {
    HChar **word = find_option(prefix);
    Int descriptor = -1;
    if (!word || !read_number(*word, prefix, &descriptor) ||
        VG_(fcntl)(descriptor, VKI_F_GETFD, 0) < 0) {
        VG_(fmsg)("%s names no descriptor: run this tool with `papikit stat --simulate`\n", prefix);
        VG_(exit)(1);
    }
    descriptor = VG_(safe_fd)(descriptor);
    VG_(fcntl)(descriptor, VKI_F_SETFD, 0);
    set_option(text, prefix, descriptor);
    return descriptor;
}

void protect_descriptors(void) {
    static option_text table_text, log_text;
    options.table_descriptor = protect(table_text, SIM_TABLE_OPTION);
    log_descriptor = protect(log_text, SIM_LOG_OPTION);
    Int program;
    if (read_number(options.program, OWN_DESCRIPTORS, &program))
        VG_(fcntl)(program, VKI_F_SETFD, VKI_FD_CLOEXEC);
}

void withhold_descriptors(void) {
    VG_(fcntl)(options.table_descriptor, VKI_F_SETFD, VKI_FD_CLOEXEC);
    VG_(fcntl)(log_descriptor, VKI_F_SETFD, VKI_FD_CLOEXEC);
}

const HChar *program_name(void) {
    const HChar *path = VG_(args_the_exename);
    if (has_prefix(options.program, OWN_DESCRIPTORS))
        VG_(resolve_filename)(VG_(cl_exec_fd), &path);
    return VG_(basename)(path);
}

void hand_options_on(uint32_t previous, const HChar *first_argument, const HChar *program) {
    static option_text previous_text, models_text, limit_text;
    set_text_option(FIRST_ARGUMENT_OPTION, first_argument);
    set_text_option(PROGRAM_OPTION, program);
    set_option(limit_text, DESCRIPTOR_LIMIT_OPTION, options.descriptor_limit);
    set_option(previous_text, PREVIOUS_OPTION, (Int)previous);
    set_option(models_text, LATE_MODELS_OPTION, options.late_models);
}
