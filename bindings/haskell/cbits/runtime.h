/* What the binding learns from GHC's runtime. Both halves rest on the linker's --wrap, which
 * reaches only a runtime that is linked statically: not GHCi's, and not that of -dynamic. */
#ifndef PAPIKIT_HS_RUNTIME_H
#define PAPIKIT_HS_RUNTIME_H

#include <stdbool.h>
#include <stdint.h>

/* How many collections were seen from start to end. */
uint64_t papikit_hs_collections(void);

/* Without -threaded: whether switches between Haskell threads are seen, and whether more than one
 * is alive. */
bool papikit_hs_follows_switches(void);
bool papikit_hs_has_other_threads(void);

/* Says that a thread may have a set running from now on. Until then, switches take a short cut. */
void papikit_hs_expect_sets(void);

/* With -threaded: a Haskell thread borrows one of the runtime's OS threads, and gives it back. */
void papikit_hs_borrow_thread(void);
void papikit_hs_return_thread(void);

/* Records that a call of a region goes uncounted, and why. */
void papikit_hs_skip_region(const char *name, const char *reason);

#endif
