/* clang-format off */
#ifndef PK_STRUCT_SIZES_H
#define PK_STRUCT_SIZES_H

/* The sizes that a public struct has had in releases, ending with zero. */
#define PK_RELEASED_SIZES(object) _Generic((object), \
    papikit_options: (const uint32_t[]){24, 0}, \
    papikit_value: (const uint32_t[]){72, 0}, \
    papikit_result_info: (const uint32_t[]){128, 0}, \
    papikit_statistics: (const uint32_t[]){56, 0}, \
    papikit_metric: (const uint32_t[]){320, 0}, \
    papikit_hotspot: (const uint32_t[]){40, 0}, \
    papikit_sampling: (const uint32_t[]){32, 0}, \
    papikit_hotspots_options: (const uint32_t[]){48, 0}, \
    papikit_compare_options: (const uint32_t[]){24, 0}, \
    papikit_change: (const uint32_t[]){80, 0}, \
    papikit_event_info: (const uint32_t[]){48, 0}, \
    papikit_component_info: (const uint32_t[]){32, 0}, \
    papikit_machine_info: (const uint32_t[]){64, 0}, \
    default: (const uint32_t[]){0})

#endif
