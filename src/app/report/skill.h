/* skill.h: a skill in a review. */
#pragma once

#include "app/report/screen.h"
#include "app/review/proposal.h"

/* Rows for its folder, its declaration, what its code does, and its packages. */
void skill_show_facts(struct screen *screen, const struct pin *pin);

/* Its files, and the whole of its instructions, if they are in the store. */
void skill_show_contents(struct screen *screen, const struct places *places, const struct pin *pin);
