/* otlp.h: evidence records as an OTLP ExportLogsServiceRequest, in its JSON encoding. */
#pragma once

#include "base/json/writer.h"

/* A writer inside the request's list of log records. */
struct json_writer otlp_begin(struct arena *arena);

/* The body is `line` itself, so that whoever receives it can check the chain. */
void otlp_add(struct json_writer *w, struct str line, const struct json *record);

/* The whole request, on one line. */
struct str otlp_end(struct json_writer *w);

/* How many records a collector's answer says that it dropped, and why. */
int64_t otlp_rejected(struct arena *arena, struct str answer, struct str *why);
