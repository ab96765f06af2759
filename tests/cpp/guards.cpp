/* The guards of papikit.hpp. It prints the regions as JSON. */
#include <papikit.hpp>

#include <cstdio>
#include <cstdlib>
#include <type_traits>

#define CHECK(condition)                                                                           \
    ((condition) ? (void)0 : (std::fprintf(stderr, "line %d\n", __LINE__), std::exit(1)))

extern "C" std::int64_t workload_run(const char *name, std::int64_t n);

template <class Guard> constexpr bool stays_put() {
    return !std::is_copy_constructible<Guard>::value && !std::is_move_constructible<Guard>::value &&
           !std::is_move_assignable<Guard>::value && std::is_nothrow_destructible<Guard>::value;
}
static_assert(stays_put<papikit::block>() && stays_put<papikit::region>(), "guards do not travel");

enum class ending { falls_off, returns, throws };

static void work(papikit::result &cost, ending how, int pages) {
    const papikit::region whole(std::string("a name that is freed ") + "before the region ends");
    const papikit::block counting(cost, "page-faults");
    workload_run("touch", pages);
    if (how == ending::returns)
        return;
    if (how == ending::throws)
        throw pages;
    workload_run("touch", pages);
}

static std::int64_t faults_of(ending how, int pages) {
    papikit::result cost;
    try {
        work(cost, how, pages);
    } catch (int) {
    }
    workload_run("touch", 50);
    return cost.count("PAGE_FAULTS");
}

template <class Action> static std::int32_t status_of(Action action) {
    try {
        action();
    } catch (const papikit::error &problem) {
        return problem.status();
    }
    return PAPIKIT_OK;
}

static void check_failures() {
    papikit::result cost;
    const auto read = [&] { cost.count("PAGE_FAULTS"); };
    work(cost, ending::returns, 1);
    CHECK(status_of([&] { cost.count("TASK_CLOCK"); }) == PAPIKIT_ENOEVNT);
    CHECK(status_of([&] { cost.save(std::string("a\0b", 3)); }) == PAPIKIT_EINVAL);
    CHECK(status_of([&] { cost.save("no/such/folder.json"); }) == PAPIKIT_EIO);
    CHECK(status_of([&] { const papikit::block wrong(cost, "TOT_INZ"); }) == PAPIKIT_ENOEVNT);
    CHECK(status_of(read) == PAPIKIT_EORDER);
    {
        const papikit::block counting(cost, "PAGE_FAULTS");
        papikit_shutdown();
    }
    CHECK(status_of(read) == PAPIKIT_ENOEVST);

    papikit_options skipping = {};
    skipping.size = sizeof skipping;
    skipping.flags = PAPIKIT_SKIP_UNAVAILABLE;
    { const papikit::block counting(cost, "CONTEXT_SWITCHES:u,PAGE_FAULTS", &skipping); }
    CHECK(status_of(read) == PAPIKIT_OK);
    CHECK(status_of([&] { cost.count("CONTEXT_SWITCHES:u"); }) == PAPIKIT_ENOSUPP);
}

int main() {
    check_failures();
    faults_of(ending::throws, 1); /* The first exception loads the unwinder's tables. */
    papikit::regions(true);
    const std::int64_t extra[] = {faults_of(ending::falls_off, 100) - 200,
                                  faults_of(ending::returns, 400) - 400,
                                  faults_of(ending::throws, 800) - 800};
    for (const std::int64_t faults : extra)
        CHECK(faults >= 0 && faults <= 3);
    CHECK(papikit_region_depth() == 0);
    { const papikit::region cut_short(std::string("a\0b", 3)); }
    std::fputs(papikit::regions().text(PAPIKIT_FORMAT_JSON).c_str(), stdout);
}
