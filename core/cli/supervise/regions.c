/* Collecting the regions and calipers that the program's processes left in the run's folder. */
#include "../../base/environment.h"
#include "../../region/outputs.h"
#include "../../result/notes.h"
#include "supervise.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

/* A process that cannot write in the run's folder sends a datagram here. */
static int lost_regions_socket = -1;

/* Kept open, so that it still names the journals if a cleaner empties the folder. */
static int journal_list = -1;

void prepare_for_regions(const char *folder, bool collects) {
    pk_disown_output();
    if (folder)
        journal_list = pk_open_journal_list(folder, O_RDWR | O_CREAT);
    if (!collects)
        return;
    struct sockaddr_un address;
    socklen_t length = pk_lost_regions_address(getpid(), &address);
    int receiver = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (receiver >= 0 &&
        setsockopt(receiver, SOL_SOCKET, SO_PASSCRED, &(int){1}, sizeof(int)) == 0 &&
        bind(receiver, (struct sockaddr *)&address, length) == 0)
        lost_regions_socket = receiver;
    else if (receiver >= 0)
        close(receiver);
}

/* Anyone can send to an abstract socket, so only our own user's datagrams count. Root takes all,
 * since its children may have changed user. */
static int64_t count_lost_processes(void) {
    enum { MOST_HEARD = 1 << 16 };
    int64_t count = 0;
    for (int heard = 0; heard < MOST_HEARD; heard++) {
        _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(struct ucred))];
        struct msghdr datagram = {.msg_control = control, .msg_controllen = sizeof control};
        if (recvmsg(lost_regions_socket, &datagram, 0) < 0 || !CMSG_FIRSTHDR(&datagram))
            break;
        struct ucred sender;
        memcpy(&sender, CMSG_DATA(CMSG_FIRSTHDR(&datagram)), sizeof sender);
        count += geteuid() == 0 || sender.uid == geteuid();
    }
    return count;
}

static void copy_regions(pk_node *to, const pk_node *from) {
    PK_EACH_NODE (region, from->regions)
        pk_add_copy(to, &to->regions, region);
}

static const char *thread_key(pk_arena *arena, const pk_node *thread) {
    return pk_intern_printf(arena, "%" PRId64 "/%" PRId64, thread->pid, thread->tid);
}

/* A thread that called exec has a part for each program that it ran. */
static void give_thread_its_regions(pk_node *thread, pk_list parts) {
    papikit_result *sum = NULL;
    if (parts.count > 1)
        must(papikit_result_merge(parts.items, parts.count, PAPIKIT_MERGE_SUM, &sum));
    copy_regions(thread, sum ? sum : PK_AT(const pk_node *, parts, 0));
    papikit_result_free(sum);
}

/* A thread's totals stay those of its whole life. Only its regions come from the program. */
static void give_threads_their_regions(pk_node *whole, const pk_node *recorded) {
    pk_arena scratch = {0};
    pk_index by_id = {0};
    bool any_shared = false;
    PK_EACH_NODE (thread, pk_facts_of(recorded)->threads) {
        any_shared |= thread->tid == 0;
        pk_index_push(&scratch, &by_id, thread_key(&scratch, thread), &thread, sizeof(pk_node *));
    }
    PK_EACH_NODE (thread, pk_facts_of(whole)->threads) {
        pk_entry *parts = pk_index_find(&by_id, thread_key(&scratch, thread));
        if (!parts || !parts->items.count)
            continue;
        give_thread_its_regions(thread, parts->items);
        parts->items.count = 0; /* Ids are reused. */
    }
    if (any_shared && pk_facts_of(whole)->threads.count)
        pk_add_note(whole, PK_NOTE_REGION_THREADS,
                    "past a process's first 64 exited threads, regions and calipers are in "
                    "the sums only");
    pk_arena_end(&scratch, &pk_arena_of(whole)->failed);
}

/* The program repeats what the command has said about the events. */
static bool is_repeat(const pk_node *whole, const pk_note *note) {
    bool is_on_events =
        pk_note_is(note, PK_NOTE_EVENTS_DROPPED) || pk_note_is(note, PK_NOTE_PRIVILEGE_UNCHECKED);
    return is_on_events && pk_find_note(whole, note->kind).kind;
}

static void add_recorded_facts(pk_node *whole, const pk_node *regions) {
    const pk_facts *recorded = pk_facts_of(regions);
    PK_EACH_NOTE (note, regions)
        if (!pk_note_is(&note, PK_NOTE_GAP) && !is_repeat(whole, &note))
            pk_copy_note(whole, &note);
    /* The program's totals are sums of regions, and the command's are counted apart. */
    PK_EACH (const pk_gap, gap, recorded->gaps) {
        pk_gap in_regions = *gap;
        in_regions.where = PK_TOUCHES_REGIONS;
        pk_record_gap(whole, in_regions);
    }
    /* Only the program knows its runtime. */
    pk_list *settings = &pk_edit_facts(whole)->environment;
    PK_EACH (const pk_setting, setting, recorded->environment)
        if (!pk_setting_in(*settings, setting->name))
            PK_PUSH(pk_arena_of(whole), settings, pk_setting,
                    {pk_name(whole, setting->name), pk_name(whole, setting->value)});
}

void add_regions(pk_node *whole, const char *folder) {
    papikit_result *sum = NULL;
    bool had_journals = lseek(journal_list, 0, SEEK_END) > 0;
    if (!folder || (!had_journals && access(folder, R_OK) != 0)) {
        pk_add_note(whole, PK_NOTE_REGIONS_UNAVAILABLE,
                    "any regions and calipers are missing: they need a writable TMPDIR");
    } else if (pk_load_run_folder(folder, journal_list, &sum) != PAPIKIT_OK) {
        pk_add_gap(
            whole,
            (pk_gap){"process", PK_TOUCHES_REGIONS, .count = 1, .reason = papikit_error_message()},
            0);
    } else if (sum) {
        copy_regions(whole, sum);
        give_threads_their_regions(whole, sum);
        add_recorded_facts(whole, sum);
    }
    papikit_result_free(sum);
    int64_t lost = count_lost_processes();
    if (lost)
        pk_add_gap(whole,
                   (pk_gap){"process", PK_TOUCHES_REGIONS, .count = lost,
                            .reason = "it could not write in the command's temporary folder: it "
                                      "may have dropped privilege or cleared its environment"},
                   0);
}

void forget_regions(const char *folder) {
    if (folder)
        pk_empty_run_folder(folder);
    if (journal_list >= 0 && ftruncate(journal_list, 0) != 0)
        die("cannot empty the list of journals: %s", strerror(errno));
}
