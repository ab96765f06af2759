/* A set of counters for each thread that the preloaded library announces. */
#include "../../os/family.h"
#include "../../result/notes.h"
#include "supervise.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/random.h>
#include <sys/syscall.h>
#include <unistd.h>

typedef struct followed {
    pid_t pid, tid;
    size_t process; /* its number in the run, since pids are reused */
    papikit_set set;
    int pidfd; /* of its process, which one of the process's live threads holds; or -1 */
    papikit_result *result;
    char name[32];
} followed;

struct follower {
    int listener, epoll; /* `epoll` watches the listener and the pidfds */
    char socket_name[48];
    const char *events;
    papikit_options counting;
    bool descendants, debug;
    followed *threads;
    size_t count, capacity, processes;
    size_t *live, live_count; /* indexes of the threads that are being counted */
    coverage coverage;
};

static bool watch_descriptor(const follower *self, int descriptor, pid_t process) {
    struct epoll_event wanted = {EPOLLIN, {.u32 = (uint32_t)process}};
    return epoll_ctl(self->epoll, EPOLL_CTL_ADD, descriptor, &wanted) == 0;
}

follower *follower_open(const char *events, const papikit_options *counting, bool debug) {
    follower *self = allocated(calloc(1, sizeof *self));
    *self = (follower){.events = events, .counting = *counting, .debug = debug};
    self->descendants = counting->flags & PAPIKIT_DESCENDANTS;
    self->counting.flags &= ~(uint32_t)PAPIKIT_DESCENDANTS;
    self->counting.flags |= PAPIKIT_SKIP_UNAVAILABLE;
    self->counting.scope = PAPIKIT_SCOPE_THREAD;
    unsigned long long secret = 0;
    struct sockaddr_un address;
    bool random = getrandom(&secret, sizeof secret, 0) == sizeof secret;
    snprintf(self->socket_name, sizeof self->socket_name, "papikit-%d-%016llx", getpid(), secret);
    socklen_t length = socket_address(self->socket_name, &address);
    self->listener = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    self->epoll = epoll_create1(EPOLL_CLOEXEC);
    if (!random || self->listener < 0 ||
        bind(self->listener, (struct sockaddr *)&address, length) != 0 ||
        listen(self->listener, SOMAXCONN) != 0 || !watch_descriptor(self, self->listener, 0))
        die("cannot listen for the program's threads: %s", strerror(errno));
    return self;
}

const char *follower_socket_name(const follower *self) {
    return self ? self->socket_name : NULL;
}

int follower_descriptor(const follower *self) {
    return self ? self->epoll : -1;
}

/* False if the thread is gone. */
static bool refresh_name(followed *thread) {
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/task/%d/comm", thread->pid, thread->tid);
    char *name = file_contents(path, NULL);
    bool exists = name || errno != ENOENT;
    if (name && *name)
        snprintf(thread->name, sizeof thread->name, "%.*s", (int)strlen(name) - 1, name);
    free(name);
    return exists;
}

/* How we learnt that a thread's counting is over. */
typedef enum thread_fate { IS_STILL_THERE, HAS_JUST_DIED, DIED_SOME_TIME_AGO } thread_fate;

static void hand_over_pidfd(follower *self, const followed *ended) {
    for (size_t i = 0; i < self->live_count; i++) {
        followed *other = &self->threads[self->live[i]];
        if (other->process == ended->process) {
            other->pidfd = ended->pidfd;
            return;
        }
    }
    epoll_ctl(self->epoll, EPOLL_CTL_DEL, ended->pidfd, NULL);
    close(ended->pidfd);
}

static void finish(follower *self, size_t live_index, thread_fate how) {
    followed *thread = &self->threads[self->live[live_index]];
    papikit_set_stop(thread->set, NULL, 0); /* A failure shows in the values. */
    must(papikit_set_result(thread->set, &thread->result));
    papikit_set_destroy(thread->set);
    if (how == IS_STILL_THERE)
        refresh_name(thread);
    if (how == DIED_SOME_TIME_AGO)
        thread->result->elapsed_ns = PK_ABSENT;
    self->live[live_index] = self->live[--self->live_count];
    if (thread->pidfd >= 0)
        hand_over_pidfd(self, thread);
}

static void finish_process(follower *self, pid_t process, pid_t survivor, thread_fate how) {
    for (size_t i = self->live_count; i-- > 0;) {
        const followed *thread = &self->threads[self->live[i]];
        if (thread->pid == process && thread->tid != survivor)
            finish(self, i, how);
    }
}

/* A process that is killed, or runs a static program, sends no PROCESS_ENDS, so its pidfd tells of
 * its end. Returns whether a message waits. */
static bool poll_processes(follower *self) {
    struct epoll_event ready[64];
    bool has_message = false;
    for (int count = COUNT(ready); count == COUNT(ready);) {
        count = epoll_wait(self->epoll, ready, COUNT(ready), 0);
        for (int i = 0; i < count; i++) {
            has_message |= !ready[i].data.u32;
            finish_process(self, (pid_t)ready[i].data.u32, 0, HAS_JUST_DIED);
        }
    }
    return has_message;
}

/* For threads whose end nothing reported: before Linux 5.3 there is no pidfd. */
static void finish_dead_threads(follower *self) {
    for (size_t i = self->live_count; i-- > 0;)
        if (!refresh_name(&self->threads[self->live[i]]))
            finish(self, i, DIED_SOME_TIME_AGO);
}

static int32_t start_counting(follower *self, followed *thread) {
    self->counting.pid = thread->tid;
    int32_t status = papikit_set_open(self->events, &self->counting, &thread->set);
    if (!status)
        status = papikit_set_start(thread->set);
    /* Some descriptors must be left for answering the program. */
    int spare = status ? -1 : fcntl(self->listener, F_DUPFD_CLOEXEC, 0);
    struct rlimit limit;
    if (!status && (spare < 0 ||
                    (getrlimit(RLIMIT_NOFILE, &limit) == 0 && (rlim_t)spare + 8 > limit.rlim_cur)))
        status = PAPIKIT_EMFILE;
    if (spare >= 0)
        close(spare);
    if (status && thread->set)
        papikit_set_destroy(thread->set);
    return status;
}

static void begin(follower *self, const message *heard) {
    followed thread = {
        .pid = heard->pid, .tid = heard->tid, .process = self->processes, .pidfd = -1};
    if (heard->kind == PROGRAM_BEGINS) {
        finish_process(self, heard->pid, heard->tid, HAS_JUST_DIED); /* exec ends the others */
        forget_failed_thread(&self->coverage, heard->tid);
    }
    for (size_t i = self->live_count; i-- > 0;) {
        followed *other = &self->threads[self->live[i]];
        if (other->tid == heard->tid && heard->kind == PROGRAM_BEGINS) {
            refresh_name(other);
            return;
        }
        if (other->tid == heard->tid || (other->pid == heard->pid && heard->kind == PROCESS_BEGINS))
            finish(self, i, DIED_SOME_TIME_AGO);
        else if (other->pid == heard->pid)
            thread.process = other->process;
    }
    refresh_name(&thread);
    bool is_new_process = thread.process == self->processes;
    if (is_new_process && heard->kind != THREAD_BEGINS)
        add_cost_of_loading(&self->coverage, heard->pid);
    int32_t status = start_counting(self, &thread);
    if (status == PAPIKIT_EMFILE) {
        finish_dead_threads(self);
        status = start_counting(self, &thread);
    }
    if (status) {
        add_failed_thread(&self->coverage, thread.tid,
                          status == PAPIKIT_EMFILE
                              ? "out of file descriptors; raise the hard limit, `ulimit -Hn`"
                              : papikit_error_message());
        return;
    }
    if (self->count == self->capacity) {
        self->capacity = 2 * self->capacity + 16;
        self->threads = allocated(realloc(self->threads, self->capacity * sizeof *self->threads));
        self->live = allocated(realloc(self->live, self->capacity * sizeof *self->live));
    }
    if (is_new_process) {
        self->processes++;
        thread.pidfd = (int)syscall(SYS_pidfd_open, thread.pid, 0);
        watch_descriptor(self, thread.pidfd, thread.pid);
    }
    self->live[self->live_count++] = self->count;
    self->threads[self->count++] = thread;
}

static void end(follower *self, const message *heard) {
    for (size_t i = self->live_count; i-- > 0;) {
        const followed *thread = &self->threads[self->live[i]];
        if (heard->kind == THREAD_ENDS ? thread->tid == heard->tid : thread->pid == heard->pid)
            finish(self, i, IS_STILL_THERE);
    }
}

static void adopt_process(follower *self, pid_t process) {
    pk_ids threads = {0};
    pk_append_threads(&threads, process); /* If it has ended, it has none. */
    for (size_t i = 0; i < threads.count; i++)
        begin(self, &(message){THREAD_BEGINS, process, threads.ids[i], 0});
    free(threads.ids);
}

void follower_adopt_threads(follower *self, pid_t process) {
    if (!self || !self->events)
        return;
    adopt_process(self, process);
    pk_ids descendants = {0};
    int error = self->descendants ? pk_list_descendants(&descendants, process) : 0;
    if (error)
        die("cannot list the descendants of process %d: %s", process, strerror(error));
    for (size_t i = 0; i < descendants.count; i++)
        adopt_process(self, descendants.ids[i]);
    free(descendants.ids);
}

/* Anyone can connect to an abstract socket, and a process in another namespace has other ids. */
static bool receive(int connection, message *heard) {
    struct ucred peer;
    socklen_t size = sizeof peer;
    const struct timeval timeout = {.tv_sec = 1};
    return getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 &&
           peer.uid == geteuid() &&
           setsockopt(connection, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof timeout) == 0 &&
           recv(connection, heard, sizeof *heard, 0) == sizeof *heard && heard->pid == peer.pid &&
           heard->kind >= THREAD_BEGINS && heard->kind <= PROCESS_ENDS;
}

int follower_serve(follower *self, pid_t root, int *exit_status) {
    static const char *const happenings[] = {"begins", "is forked", "runs a program", "ends",
                                             "ends its process"};
    message heard;
    int connection = poll_processes(self) ? accept4(self->listener, NULL, NULL, SOCK_CLOEXEC) : -1;
    if (connection < 0)
        return -1;
    if (receive(connection, &heard)) {
        self->coverage.was_preloaded = true;
        if (self->debug)
            warn("debug: thread %d of process %d %s", heard.tid, heard.pid, happenings[heard.kind]);
        if (self->events)
            (heard.kind >= THREAD_ENDS ? end : begin)(self, &heard);
        *exit_status = heard.exit_status;
        if (heard.kind == PROCESS_ENDS && heard.pid == root)
            return connection;
    }
    close(connection);
    return -1;
}

static pk_node *add_member(pk_node *whole, pk_list *members, const pk_node *counts,
                           const followed *thread, long rank) {
    pk_node *member = pk_add_node(whole, members);
    member->rank = rank;
    member->pid = thread->pid;
    member->name = pk_name(whole, thread->name);
    member->elapsed_ns = counts->elapsed_ns;
    pk_copy_values(member, counts);
    return member;
}

static int by_process(const void *left, const void *right, void *threads) {
    size_t a = *(const size_t *)left, b = *(const size_t *)right;
    size_t first = ((followed *)threads)[a].process, second = ((followed *)threads)[b].process;
    return first != second ? (first > second) - (first < second) : (a > b) - (a < b);
}

/* The threads of one process, whose first is its main one. */
static void report_process(const follower *self, const size_t *order, size_t count, pk_node *whole,
                           long rank) {
    const papikit_result **parts = allocated(calloc(count, sizeof(const papikit_result *)));
    pk_facts *facts = pk_edit_facts(whole);
    int64_t longest = PK_ABSENT;
    for (size_t i = 0; i < count; i++) {
        const followed *thread = &self->threads[order[i]];
        parts[i] = thread->result;
        add_member(whole, &facts->threads, thread->result, thread, rank)->tid = thread->tid;
        if (thread->result->elapsed_ns > longest)
            longest = thread->result->elapsed_ns;
    }
    papikit_result *sum;
    must(papikit_result_merge(parts, count, PAPIKIT_MERGE_SUM, &sum));
    pk_node *process = add_member(whole, &facts->processes, sum, &self->threads[order[0]], rank);
    process->elapsed_ns = longest;
    pk_edit_facts(process)->thread_count = (int64_t)count;
    papikit_result_free(sum);
    free(parts);
}

static void report_threads(follower *self, pk_node *whole, long rank) {
    poll_processes(self);
    finish_dead_threads(self);
    while (self->live_count)
        finish(self, 0, IS_STILL_THERE);
    size_t *order = self->live;
    for (size_t i = 0; i < self->count; i++)
        order[i] = i;
    if (self->count)
        qsort_r(order, self->count, sizeof *order, by_process, self->threads);
    for (size_t first = 0, next = 0; first < self->count; first = next) {
        while (next < self->count &&
               self->threads[order[next]].process == self->threads[order[first]].process)
            next++;
        report_process(self, order + first, next - first, whole, rank);
    }
    for (size_t i = 0; i < self->count; i++)
        papikit_result_free(self->threads[i].result);
}

void follower_report(follower *self, pk_node *whole, long rank, int64_t threads_seen) {
    if (!self)
        return;
    if (self->events) {
        report_threads(self, whole, rank);
        note_missing_threads(whole, &self->coverage, threads_seen);
    }
    if (self->coverage.was_preloaded)
        doubt_context_switches(whole);
    pk_arena_end(&self->coverage.arena, &pk_arena_of(whole)->failed);
    self->coverage = (coverage){0};
    self->count = self->processes = 0;
}
