/* A page's flame graph. Its widest frames are plain HTML, which needs no script. All its stacks go
 * into an attribute, from which page.js draws the same markup when a reader zooms or searches. */
#include "json.h"

#include <inttypes.h>

enum { MOST_PLAIN_FRAMES = 2000, LONGEST_NAME_IN_A_FRAME = 32 };

typedef struct frame_box {
    double left, width, filled; /* in events */
    int depth;
} frame_box;

/* The last box is the whole. */
static frame_box *lay_out_frames(pk_flame *self) {
    size_t length = self->stacks.length;
    frame_box *boxes = pk_arena_zeroed(&self->out->arena, length + 1, sizeof *boxes);
    const int64_t *parents = self->stacks.parents;
    for (size_t i = length; boxes && i-- > 0;) {
        boxes[i].width += (double)self->stacks.counts[i];
        boxes[parents[i] < 0 ? length : (size_t)parents[i]].width += boxes[i].width;
    }
    for (size_t i = 0; boxes && i < length; i++) {
        frame_box *parent = &boxes[parents[i] < 0 ? length : (size_t)parents[i]];
        boxes[i].left = parent->left + parent->filled;
        boxes[i].depth = parent->depth + 1;
        parent->filled += boxes[i].width;
    }
    return boxes;
}

static double narrowest_drawn(const frame_box *boxes, size_t length) {
    double narrowest = boxes[length].width / 1024;
    for (;;) {
        size_t drawn = 0;
        for (size_t i = 0; i < length; i++)
            drawn += boxes[i].width >= narrowest;
        if (drawn <= MOST_PLAIN_FRAMES)
            return narrowest;
        narrowest *= 2;
    }
}

static void draw_frame(pk_output *out, const pk_flame *self, const frame_box *box, double whole,
                       const pk_frame_look *look) {
    const char *label = pk_html(out, look->label);
    pk_print(out,
             "<b style=\"left:%s;width:%s;--depth:%d;--hue:%d;--strength:%d\" "
             "title=\"%s: %s, %s\">%s</b>\n",
             pk_percent(100 * box->left / whole, 3).text,
             pk_percent(100 * box->width / whole, 3).text, box->depth, look->hue, look->strength,
             label, pk_mean_amount(self->event, box->width).text,
             pk_percent(100 * box->width / whole, 1).text, box->width > whole / 50 ? label : "");
}

static void draw_frames(pk_output *out, const pk_flame *self, const frame_box *boxes) {
    size_t length = self->stacks.length;
    double whole = boxes[length].width, narrowest = narrowest_drawn(boxes, length);
    int deepest = 0;
    for (size_t i = 0; i < length; i++)
        if (boxes[i].width >= narrowest && boxes[i].depth > deepest)
            deepest = boxes[i].depth;
    pk_print(out, "<div class=\"frames\" style=\"--depth:%d\">", deepest);
    draw_frame(out, self, &boxes[length], whole, &(pk_frame_look){.label = "all"});
    for (size_t i = 0; i < length; i++)
        if (boxes[i].width >= narrowest)
            draw_frame(out, self, &boxes[i], whole,
                       &PK_AT(pk_frame_look, self->looks, self->stacks.functions[i]));
    pk_write(out, "</div>");
}

static void add_column_data(pk_output *out, const char *name, const int64_t *numbers,
                            size_t length) {
    pk_print(out, " data-%s=\"[", name);
    for (size_t i = 0; i < length; i++)
        pk_print(out, "%s%" PRId64, i ? "," : "", numbers[i]);
    pk_write(out, "]\"");
}

static void add_looks_data(pk_output *out, pk_list looks) {
    pk_text json = {0};
    PK_EACH (const pk_frame_look, look, looks) {
        const char *label = look->label == look->name ? NULL : look->label;
        pk_text_add(&json, json.length ? "," : "");
        pk_add_json(&json, json_pack("[ss?ss?ii]", look->name, label, look->place, look->change,
                                     look->hue, look->strength));
    }
    pk_write(out, " data-looks=\"[");
    pk_add_html(&out->text, pk_intern_text(&out->arena, &json));
    pk_write(out, "]\"");
}

static void label_looks(pk_flame *self) {
    pk_labeller labeller = {.arena = &self->out->arena};
    PK_EACH (const pk_frame_look, look, self->looks)
        pk_labeller_add(&labeller, look->name);
    PK_EACH (pk_frame_look, look, self->looks) {
        const char *name = pk_without_return_type(look->name);
        look->label = pk_label_of(&labeller, name, LONGEST_NAME_IN_A_FRAME);
    }
}

void pk_write_flame(pk_flame *self, const char *caption) {
    pk_output *out = self->out;
    size_t length = self->stacks.length;
    const frame_box *boxes = lay_out_frames(self);
    label_looks(self);
    if (!boxes || !self->looks.items || out->arena.failed || boxes[length].width <= 0)
        return;
    pk_print(out, "<figure class=\"flame\" data-unit=\"%s\"", pk_is_time(self->event) ? "ns" : "");
    add_looks_data(out, self->looks);
    add_column_data(out, "parents", self->stacks.parents, length);
    add_column_data(out, "functions", self->stacks.functions, length);
    add_column_data(out, "counts", self->stacks.counts, length);
    if (self->old_counts)
        add_column_data(out, "old-counts", self->old_counts, length);
    pk_write(out, ">\n<div class=\"window\">");
    draw_frames(out, self, boxes);
    pk_print(out, "</div>\n<figcaption>%s</figcaption></figure>\n", caption);
}

void pk_flame_add_look(pk_flame *self, const char *name, const char *module, pk_frame_look look) {
    look.name = pk_printable(self->out, pk_frame_name(&self->out->arena, name, module));
    PK_PUSH(&self->out->arena, &self->looks, pk_frame_look, look);
}

const char *pk_place_text(pk_arena *arena, const char *module, const char *file, int64_t line) {
    if (!file)
        return pk_last_part(module);
    return pk_intern_printf(arena, "%s, %s%s", pk_last_part(module), file,
                            line > 0 ? pk_intern_printf(arena, ":%" PRId64, line) : "");
}

/* The hottest module is orange. A function's name shifts the hue a little, to part neighbours. */
void pk_draw_flame(pk_output *out, const pk_node *node) {
    static const int hues[] = {30, 205, 160, 265, 52, 340, 95, 230, 185};
    pk_flame self = {out, .event = pk_profile_of(node).event, .stacks = pk_stacks_of(node)};
    pk_index modules = {0};
    PK_EACH (const pk_function, function, pk_facts_of(node)->functions) {
        const pk_entry *module = pk_index_add(&out->arena, &modules, function->module);
        size_t rank = module ? (size_t)(module - (pk_entry *)modules.entries.items) : 0;
        int shift = (int)(pk_hash(function->name, strlen(function->name)) % 17) - 8;
        pk_flame_add_look(&self, function->name, function->module,
                          (pk_frame_look){.place = pk_place_text(&out->arena, function->module,
                                                                 function->file, function->line),
                                          .hue = hues[rank % PK_COUNT(hues)] + shift,
                                          .strength = 70 + shift});
    }
    pk_write_flame(&self,
                   "A function is above those that it calls, and as wide as its count with them. "
                   "Each module has a colour.");
}
