/* Leaves functions in each way but by returning. Every call of burn() has a known stack. */
#include <csetjmp>
#include <csignal>
#include <cstdlib>
#include <pthread.h>
#include <ucontext.h>

#define FRAME extern "C" __attribute__((noinline))
#define STAY __asm__ volatile("" ::: "memory")

enum { TURNS = 50, STACK_BYTES = 1 << 16 };
static long work = 2000;

FRAME void burn() {
    for (long i = 0; i < work; i++)
        STAY;
}

FRAME void thrower() {
    burn();
    throw 1;
}

FRAME void catcher() {
    try {
        thrower();
    } catch (int) {
        burn();
    }
    STAY;
}

static jmp_buf escape;

FRAME void jumper() {
    burn();
    longjmp(escape, 1);
}

FRAME void lander() {
    if (!setjmp(escape))
        jumper();
    burn();
    STAY;
}

FRAME void handler(int) {
    burn();
    STAY;
}

FRAME void signalled() {
    raise(SIGUSR1);
    burn();
    STAY;
}

static ucontext_t home, contexts[2];

FRAME void yield(int which) {
    swapcontext(&contexts[which], &home);
    burn();
    STAY;
}

FRAME void first() {
    for (;;)
        yield(0);
}

FRAME void second() {
    for (;;)
        yield(1);
}

static void prepare(ucontext_t *context, void (*function)(), char *stack) {
    getcontext(context);
    context->uc_stack.ss_sp = stack;
    context->uc_stack.ss_size = STACK_BYTES;
    makecontext(context, function, 0);
}

FRAME void *scheduler(void *) {
    for (int turn = 0; turn < TURNS / 2; turn++) {
        swapcontext(&home, &contexts[0]);
        burn();
        swapcontext(&home, &contexts[1]);
    }
    return nullptr;
}

int main(int count, char **words) {
    work = count > 1 ? atol(words[1]) : work;
    signal(SIGUSR1, handler);
    for (int turn = 0; turn < TURNS; turn++) {
        catcher();
        lander();
        signalled();
    }
    /* One stack lies inside this one, and the coroutines move to another thread half-way. */
    char inner_stack[STACK_BYTES];
    prepare(&contexts[0], first, inner_stack);
    prepare(&contexts[1], second, static_cast<char *>(malloc(STACK_BYTES)));
    scheduler(nullptr);
    pthread_t thread;
    pthread_create(&thread, nullptr, scheduler, nullptr);
    pthread_join(thread, nullptr);
}
