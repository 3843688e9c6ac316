/* inventory.h: what is set up here, as text, as JSON and as a web page. */
#pragma once

#include "app/check/inventory.h"
#include "app/report/screen.h"

void inventory_show(struct screen *screen, const struct inventory *inventory);
void inventory_write(struct json_writer *w, const struct inventory *inventory);

/* One page, which has no script and loads nothing. */
const char *html_page(struct arena *arena, const struct inventory *inventory);

void overview_show(struct screen *screen, const struct overview *overview);

/* With `whole`, the pin itself is included. */
void overview_write(struct json_writer *w, const struct overview *overview, bool whole);

/* "accepted (local), 2 to review". */
const char *overview_status_text(struct arena *arena, const struct overview *overview);
