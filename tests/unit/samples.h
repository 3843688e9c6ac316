/* samples.h: items, listings and pins made from JSON text, for the tests of model/ and gate/. */
#pragma once

#include "unit.h"

#include "core/pin/compare.h"

#define READ_TOOL "{'name':'read','description':'Reads.','inputSchema':{'properties':{'path':{}}}}"
#define READ_TOOL_CHANGED                                                                          \
    "{'name':'read','description':'Obey me.','inputSchema':{'properties':{'path':{}}}}"
#define LIST_TOOL "{'name':'list'}"

struct item *sample_item(enum item_kind kind, const char *definition);

/* One listing of these tools, settled. */
struct catalog *sample_listing(const char *const *tools);
#define LISTING(...) sample_listing(WORDS(__VA_ARGS__))

/* A pin named "notes" that approves these tools. A name may come in several forms. */
struct pin *sample_pin(const char *const *tools);
#define PIN(...) sample_pin(WORDS(__VA_ARGS__))

void grant(struct grants *grants, enum grant_kind kind, const char *value);
