/* The whole core as one translation unit: the file that every build and every package compiles.
 * Only the public functions are visible outside it. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE /* NOLINT(bugprone-reserved-identifier) */
#endif
#define PK_INTERNAL static

/* NOLINTBEGIN(bugprone-suspicious-include) */
#include "base/error.c"
#include "base/events.c"
#include "base/lifecycle.c"
#include "base/lock.c"
#include "base/run.c"
#include "base/spelling.c"
#include "base/structs.c"
#include "base/text.c"
#include "base/timers.c"
#include "base/words.c"

#include "source/callgrind_dump.c"
#include "source/kernel.c"
#include "source/papi.c"
#include "source/papi_catalog.c"
#include "source/papi_library.c"
#include "source/perf.c"
#include "source/rusage.c"
#include "source/valgrind.c"

#include "count/bank.c"
#include "count/cleanup.c"
#include "count/diagnosis.c"
#include "count/handles.c"
#include "count/information.c"
#include "count/membership.c"
#include "count/meter.c"
#include "count/names.c"
#include "count/options.c"
#include "count/plans.c"
#include "count/route.c"
#include "count/runtime_hooks.c"
#include "count/set.c"
#include "count/thread.c"
#include "count/values.c"
#include "count/warm.c"

#include "region/calipers.c"
#include "region/region_outputs.c"
#include "region/region_register.c"
#include "region/region_stack.c"
#include "region/region_tree.c"

#include "profile/hotspots.c"

#include "report/build.c"
#include "report/compare.c"
#include "report/comparison.c"
#include "report/csv.c"
#include "report/doctor.c"
#include "report/load.c"
#include "report/merge.c"
#include "report/metrics.c"
#include "report/page.c"
#include "report/result.c"
#include "report/sampler.c"
#include "report/save.c"
#include "report/statistics.c"
#include "report/symbols.c"
#include "report/table.c"
#include "report/text.c"
#include "report/validate.c"
#include "report/views.c"
/* NOLINTEND(bugprone-suspicious-include) */
