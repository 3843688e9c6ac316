/* edits.h: the shortest way from one sequence of words or lines to another. */
#pragma once

#include "base/str.h"

typedef VEC(struct str) token_list;

enum edit_action { EDIT_KEEP, EDIT_DELETE, EDIT_INSERT };

struct edit {
    enum edit_action action;
    struct str token;
};

typedef VEC(struct edit) edit_list;

/* Every token of both sequences, in order. Where they differ in more than about a thousand places
 * the whole middle is deleted and inserted, which is still true and bounds the work. */
edit_list edits_between(struct arena *arena, const token_list *before, const token_list *after);
