/* From sampled addresses to a histogram by function, through each loaded file's ELF symbols. */
#include "../result/functions.h"
#include "profile.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct sampled_address {
    uintptr_t address;
    int64_t samples; /* 0 once they are credited to a function */
} sampled_address;

typedef struct histogram {
    sampled_address *spots; /* distinct addresses, in order */
    size_t count;
    pk_arena arena;
    pk_list hotspots; /* one for each address that has been credited */
} histogram;

static void credit(histogram *self, sampled_address *place, const char *function,
                   const char *module) {
    PK_PUSH(&self->arena, &self->hotspots, pk_hotspot,
            {pk_intern(&self->arena, function), pk_intern(&self->arena, module), place->samples,
             .share = (double)place->samples});
    place->samples = 0;
}

static sampled_address *first_at(const histogram *self, uintptr_t address) {
    size_t low = 0, high = self->count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (self->spots[middle].address < address)
            low = middle + 1;
        else
            high = middle;
    }
    return self->spots + low;
}

static void credit_range(histogram *self, uintptr_t start, size_t size, const char *function,
                         const char *module) {
    /* A program with C++ names in it has loaded the library that reads them. */
    char *(*demangle)(const char *, char *, size_t *, int *) = NULL, *readable = NULL;
    for (sampled_address *place = first_at(self, start);
         place < self->spots + self->count && place->address - start < size; place++) {
        if (!demangle && strncmp(function, "_Z", 2) == 0) {
            *(void **)&demangle = dlsym(RTLD_DEFAULT, "__cxa_demangle");
            readable = demangle ? demangle(function, NULL, NULL, NULL) : NULL;
        }
        if (place->samples)
            credit(self, place, readable ? readable : function, module);
    }
    free(readable);
}

static bool lies_within(size_t offset, size_t size, size_t whole) {
    return offset <= whole && size <= whole - offset;
}

static void credit_symbols(histogram *self, const char *file, size_t size, uintptr_t base,
                           const char *module) {
    const Elf64_Ehdr *head = (const Elf64_Ehdr *)(const void *)file;
    if (size < sizeof *head || memcmp(file, ELFMAG, SELFMAG) != 0 ||
        !lies_within(head->e_shoff, head->e_shnum * sizeof(Elf64_Shdr), size))
        return;
    const Elf64_Shdr *sections = (const Elf64_Shdr *)(const void *)(file + head->e_shoff);
    for (const Elf64_Shdr *table = sections; table < sections + head->e_shnum; table++) {
        if ((table->sh_type != SHT_SYMTAB && table->sh_type != SHT_DYNSYM) ||
            table->sh_link >= head->e_shnum)
            continue;
        const Elf64_Shdr *names = &sections[table->sh_link];
        if (!lies_within(table->sh_offset, table->sh_size, size) || !names->sh_size ||
            !lies_within(names->sh_offset, names->sh_size, size) ||
            file[names->sh_offset + names->sh_size - 1])
            continue;
        const Elf64_Sym *symbols = (const Elf64_Sym *)(const void *)(file + table->sh_offset);
        for (size_t i = 0; i < table->sh_size / sizeof *symbols; i++)
            if (symbols[i].st_shndx != SHN_UNDEF && symbols[i].st_name < names->sh_size &&
                ELF64_ST_TYPE(symbols[i].st_info) != STT_TLS)
                credit_range(self, base + symbols[i].st_value, symbols[i].st_size,
                             file + names->sh_offset + symbols[i].st_name, module);
    }
}

static void credit_file(histogram *self, const char *path, uintptr_t base, const char *module) {
    struct stat about;
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return;
    size_t size = fstat(file, &about) == 0 ? (size_t)about.st_size : 0;
    void *contents = mmap(NULL, size, PROT_READ, MAP_PRIVATE, file, 0);
    close(file);
    if (contents == MAP_FAILED)
        return;
    credit_symbols(self, contents, size, base, module);
    munmap(contents, size);
}

typedef struct loaded_code {
    uintptr_t base, start;
    size_t size;
    char *path;
} loaded_code;

/* Only lists, since the loader's lock is held and looking up a symbol takes another. */
static int list_code(struct dl_phdr_info *object, size_t size, void *list) {
    (void)size;
    for (const Elf64_Phdr *part = object->dlpi_phdr; part < object->dlpi_phdr + object->dlpi_phnum;
         part++) {
        if (part->p_type != PT_LOAD || !(part->p_flags & PF_X))
            continue;
        loaded_code code = {object->dlpi_addr, object->dlpi_addr + part->p_vaddr, part->p_memsz,
                            *object->dlpi_name ? strdup(object->dlpi_name)
                                               : realpath("/proc/self/exe", NULL)};
        pk_text_append(list, (const char *)&code, sizeof code);
        if (((pk_text *)list)->failed)
            free(code.path);
    }
    return 0;
}

static void credit_loaded_files(histogram *self) {
    pk_text list = {0};
    dl_iterate_phdr(list_code, &list);
    self->arena.failed |= list.failed;
    const loaded_code *code = (const loaded_code *)(const void *)list.bytes;
    for (size_t i = 0; i < list.length / sizeof *code; i++) {
        const sampled_address *first = first_at(self, code[i].start);
        if (code[i].path && first < self->spots + self->count &&
            first->address - code[i].start < code[i].size) {
            credit_file(self, code[i].path, code[i].base, code[i].path);
            credit_range(self, code[i].start, code[i].size, "?", code[i].path);
        }
        free(code[i].path);
    }
    free(list.bytes);
    credit_range(self, 0, SIZE_MAX, "?", "");
}

static int compare_addresses(const void *left, const void *right) {
    uintptr_t a = *(const uintptr_t *)left, b = *(const uintptr_t *)right;
    return (a > b) - (a < b);
}

static void credit_addresses(histogram *self, pk_recording *recording) {
    qsort(recording->addresses, recording->count, sizeof(uintptr_t), compare_addresses);
    for (size_t i = 0; i < recording->count; i++) {
        if (i == 0 || recording->addresses[i] != recording->addresses[i - 1])
            self->spots[self->count++] = (sampled_address){recording->addresses[i], 0};
        self->spots[self->count - 1].samples++;
    }
    for (size_t i = 0; recording->symbolizer && i < self->count; i++) {
        const char *function = NULL, *module = NULL;
        if (recording->symbolizer(recording->context, self->spots[i].address, &function, &module))
            credit(self, &self->spots[i], function ? function : "?", pk_or_empty(module));
    }
    credit_loaded_files(self);
}

void pk_name_hotspots(pk_node *whole, pk_recording *recording) {
    histogram self = {0};
    self.spots = pk_arena_take(&self.arena, recording->count * sizeof *self.spots);
    if (self.spots)
        credit_addresses(&self, recording);
    pk_profiler profiler = {0};
    PK_EACH (const pk_hotspot, spot, self.hotspots) {
        uint32_t function = pk_function_of(&profiler, spot->function, spot->module, NULL, 0);
        pk_add_samples(&profiler, pk_stack_of(&profiler, PK_NO_STACK, function), spot->samples,
                       spot->samples * recording->period);
    }
    pk_finish_profile(&profiler, whole,
                      (pk_profile){.event = recording->counter.event->name,
                                   .method = PK_SAMPLED,
                                   .quality = PAPIKIT_QUALITY_ESTIMATED,
                                   .period = recording->period,
                                   .lost_samples = recording->lost});
    pk_arena_end(&self.arena, &pk_arena_of(whole)->failed);
}
