/* pin.h: a pin and its changes, as every review and `show` have them. */
#pragma once

#include "app/report/screen.h"
#include "app/review/changes.h"

/* "14 tools, 2 prompts". */
const char *pin_counts(struct arena *arena, const struct pin *pin);

/* Rows for how a subject is started, or what a skill's code does, and for what it may reach. */
void pin_show_launch(struct screen *screen, const struct pin *pin);

/* A skill's files, and the whole of its instructions, if they are in the store. */
void pin_show_skill(struct screen *screen, const struct places *places, const struct pin *pin);

/* "  + TEXT", with the mark and the colour of the change's action. It does not end the line. */
void change_show_title(struct screen *screen, const struct change *change, const char *text);

/* The whole of one change, field by field or line by line. */
void change_show(struct screen *screen, const struct change *change);

/* `proposed` is false for an item that was seen and is no part of the approval. */
void change_write(struct json_writer *w, const struct change *change, bool proposed);
