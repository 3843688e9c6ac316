/* render.h: an evidence record as one line for a person, or as OTLP for a collector. */
#pragma once

#include "app/report/screen.h"
#include "base/json/writer.h"
#include "trusted/evidence/claims.h"

void render_record(struct screen *screen, const struct json *record);
void render_claim(struct screen *screen, const struct claim *claim);

/* Starts an ExportLogsServiceRequest in its JSON encoding, with a writer inside its log records. */
struct json_writer otlp_begin(struct arena *arena);

/* The body is `line` itself, so that whoever receives it can check the chain. */
void otlp_add(struct json_writer *w, struct str line, const struct json *record);

/* The whole request, on one line. */
struct str otlp_end(struct json_writer *w);
