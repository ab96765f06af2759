/* --caches: the sizes of the simulated caches. */
#include "simulate.h"

#include <ctype.h>
#include <stdlib.h>
#include <strings.h>

enum { SMALLEST_CACHE = 2 << 10, LARGEST_CACHE = 1 << 30 };

static const sim_cache default_caches[SIM_CACHE_LEVELS] = SIM_DEFAULT_CACHES;
static const char *const level_names[SIM_CACHE_LEVELS] = {"L1I", "L1", "L2", "L3"};
static sim_cache chosen_caches[SIM_CACHE_LEVELS] = SIM_DEFAULT_CACHES;

/* As many sets as leave the default's ways or more, so 48K is 64 sets of 12 ways. */
static void resize(enum sim_cache_level level, double bytes) {
    double largest = level <= SIM_L1D ? SIM_LARGEST_L1 : LARGEST_CACHE;
    if (!(bytes >= SMALLEST_CACHE && bytes <= largest))
        die("--caches: %s can be from 2K to %s, not %.0f bytes", level_names[level],
            level <= SIM_L1D ? "1M" : "1G", bytes);
    uint32_t lines = (uint32_t)bytes / SIM_LINE_BYTES, sets = 2;
    while (2 * sets * default_caches[level].ways <= lines)
        sets *= 2;
    chosen_caches[level] = (sim_cache){lines / sets * sets * SIM_LINE_BYTES, lines / sets};
}

/* Such as 48K, 1.25 MiB or 32768. Below 0 if it is none. */
static double bytes_in(const char *text) {
    static const char units[] = "KMG";
    char *end;
    double bytes = strtod(text, &end);
    if (end == text)
        return -1;
    end += strspn(end, " ");
    const char *unit = *end ? strchr(units, toupper((unsigned char)*end)) : NULL;
    if (unit) {
        bytes *= 1 << 10 * (unit - units + 1);
        end += strncasecmp(end + 1, "iB", 2) == 0 ? 2 : 1;
    }
    end += toupper((unsigned char)*end) == 'B';
    return end[strspn(end, " \n")] ? -1 : bytes;
}

static bool read_host_cache(int index, const char *fact, char text[32]) {
    char *path = text_of("/sys/devices/system/cpu/cpu0/cache/index%d/%s", index, fact);
    bool is_read = pk_read_small_file(path, text, 32);
    free(path);
    return is_read;
}

/* With no third level, the second stands for it too. */
static void take_host_caches(void) {
    double bytes[SIM_CACHE_LEVELS] = {0};
    char level[32], type[32], size[32];
    for (int i = 0; read_host_cache(i, "level", level) && read_host_cache(i, "type", type); i++)
        if (*level >= '1' && *level <= '3' && read_host_cache(i, "size", size))
            bytes[*level == '1' && *type == 'I' ? SIM_L1I : *level - '0'] = bytes_in(size);
    bytes[SIM_L3] = bytes[SIM_L3] > 0 ? bytes[SIM_L3] : bytes[SIM_L2];
    for (int each = 0; each < SIM_CACHE_LEVELS; each++) {
        if (bytes[each] <= 0)
            die("--caches host: /sys/devices/system/cpu/cpu0/cache has no size for %s; give the "
                "sizes, as in L1=48K,L2=1M,L3=32M",
                level_names[each]);
        resize(each, bytes[each]);
    }
}

static bool is_word(pk_span span, const char *word) {
    return span.length == strlen(word) && strncasecmp(span.start, word, span.length) == 0;
}

static bool take_cache_size(const char *item) {
    size_t name_length = strcspn(item, "=");
    pk_span name = pk_trim(item, name_length);
    double bytes = item[name_length] ? bytes_in(item + name_length + 1) : -1;
    for (int level = 0; level < SIM_CACHE_LEVELS && bytes >= 0; level++) {
        if (is_word(name, level_names[level]) || (level == SIM_L1D && is_word(name, "L1D"))) {
            resize(level, bytes);
            return true;
        }
    }
    return false;
}

void choose_caches(const char *list) {
    char *copy = text_of("%s", list), *rest = copy;
    for (char *item; (item = strsep(&rest, ","));) {
        if (is_word(pk_trim(item, strlen(item)), "host"))
            take_host_caches();
        else if (!take_cache_size(item))
            die("--caches takes host, or sizes of L1, L1I, L2 and L3 as in L1=48K,L2=1M,L3=32M, "
                "not \"%.100s\"",
                item);
    }
    free(copy);
    for (int level = SIM_L1I; level < SIM_L3; level++) {
        int outer = level == SIM_L2 ? SIM_L3 : SIM_L2;
        if (chosen_caches[level].bytes > chosen_caches[outer].bytes)
            die("--caches: %s would be larger than %s, which is %uK: give that a size too",
                level_names[level], level_names[outer], chosen_caches[outer].bytes >> 10);
    }
}

void describe_caches(sim_table *table) {
    memcpy(table->caches, chosen_caches, sizeof chosen_caches);
    char *name = text_of(SIM_MODEL_NAME);
    bool is_default = memcmp(chosen_caches, default_caches, sizeof chosen_caches) == 0;
    for (int level = 0; level < SIM_CACHE_LEVELS && !is_default; level++) {
        uint32_t bytes = chosen_caches[level].bytes, shift = bytes % (1 << 20) ? 10 : 20;
        append(&name, "%s%s=%.10g%c", level ? "," : ", caches ", level_names[level],
               (double)bytes / (1 << shift), shift == 10 ? 'K' : 'M');
    }
    snprintf(table->model_name, sizeof table->model_name, "%s", name);
    free(name);
}
