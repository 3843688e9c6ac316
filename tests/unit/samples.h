/* samples.h: items, listings and pins made from JSON text, and a subject and its programs. */
#pragma once

#include "unit.h"

#include "core/pin/compare.h"

struct subject;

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

/* A subject whose home is the test's scratch folder, on a machine with no variables. */
const struct subject *sample_subject(void);

/* Makes a program that only prints `output`, and returns its path. */
const char *sample_program(const char *name, const char *output);
