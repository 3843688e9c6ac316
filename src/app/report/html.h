/* html.h: the inventory as one page, which has no script and loads nothing. */
#pragma once

#include "app/report/refusals.h"

const char *html_page(struct arena *arena, const struct inventory *inventory,
                      const struct refusals *refusals);
