/* Short labels for long function names, which keep what tells one function from another. */
#ifndef PK_FUNCTION_LABELS_H
#define PK_FUNCTION_LABELS_H

#include "../base/arena.h"

/* Set `arena`, where the labels go. Add all of a profile's names before asking for a label. */
typedef struct pk_labeller {
    pk_arena *arena;
    pk_list names; /* of const char *, without return types */
    bool is_sorted;
} pk_labeller;

/* The name is not copied. */
PK_INTERNAL void pk_labeller_add(pk_labeller *self, const char *name);

/* The name itself, if it has at most `longest` bytes. Otherwise it loses its return type, and then
 * what is in brackets, but for the words at which it parts from another name: "f<...Fast>(...)". */
PK_INTERNAL const char *pk_label_of(pk_labeller *self, const char *name, size_t longest);

/* The rest of the name. Only a C++ function template's name begins with a return type. */
PK_INTERNAL const char *pk_without_return_type(const char *name);

#endif
