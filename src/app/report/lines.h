/* lines.h: how a file's text has changed, line by line. */
#pragma once

#include "app/report/screen.h"
#include "base/json/writer.h"

void lines_show(struct screen *screen, struct str before, struct str after);

/* [{"change":"added"|"removed","line","text"}], where a removed line has its old number. */
void lines_write(struct json_writer *w, const char *key, struct str before, struct str after);
