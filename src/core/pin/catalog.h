/* catalog.h: the definitions that a server shows to a model. */
#pragma once

#include "core/pin/digest.h"

enum item_kind {
    ITEM_SERVER, /* its description of itself, less the version, which proves nothing */
    ITEM_INSTRUCTIONS,
    ITEM_TOOL,
    ITEM_PROMPT,
    ITEM_TEMPLATE,
    ITEM_SKILL, /* an entry of the skills extension, with a digest of each of its files */
    ITEM_KINDS
};

#define KIND_BIT(kind) (1U << (kind))
#define ALL_KINDS (KIND_BIT(ITEM_KINDS) - 1)

/* Honest catalogs vary, and this says when an item's absence is a removal. */
enum item_offer {
    OFFER_ALWAYS,     /* in every capture */
    OFFER_SOMETIMES,  /* only to some clients or revisions */
    OFFER_IN_SESSION, /* seen by a gateway, and not at a fresh start */
};

struct item {
    enum item_kind kind;
    struct str name; /* valid UTF-8 with no NUL; empty for the two kinds of which there is one */
    const struct json *definition;
    struct digest digest;
    enum item_offer offer;
    bool quarantined; /* pinned, so that it raises no alarm again, but neither shown nor called */
    bool doubled;     /* one listing had this name twice */
};

/* Sorted by kind, name and digest. A name has several forms if it varies by client. */
struct catalog {
    struct item *at;
    size_t len, cap;
};

const char *item_kind_name(enum item_kind kind);
bool item_kind_parse(struct str name, enum item_kind *out);

/* False if the definition lacks a usable name. Such a thing is never shown or called. */
bool item_make(enum item_kind kind, const struct json *definition, struct item *out);

/* How users and pins name an item: "tool:search", or "instructions". */
const char *item_label(struct arena *arena, enum item_kind kind, struct str name);

/* Sorts the items of one listing, and marks the names that it has twice. */
void catalog_mark_doubles(struct catalog *listing);

/* Sorts, and folds equal forms into one, which keeps the strongest offer and any doubling. */
void catalog_merge(struct catalog *catalog);

/* The forms of one name, as a view into `catalog`. */
struct catalog catalog_forms(const struct catalog *catalog, enum item_kind kind, struct str name);

/* The form with the digest of `item`, or NULL. */
const struct item *catalog_match(const struct catalog *catalog, const struct item *item);

size_t catalog_count(const struct catalog *catalog, enum item_kind kind); /* of names */

void item_write(struct json_writer *w, const struct item *item);
void catalog_write(struct json_writer *w, const char *key, const struct catalog *catalog);

/* Digests are computed again, never taken from the text. */
MUST_USE int item_read(const struct json *entry, struct item *out, struct error *err);
MUST_USE int catalog_read(struct arena *arena, const struct json *list, struct catalog *out,
                          struct error *err);

/* A definition as its signature alone, which leaves a directive nowhere to stand: names, types,
 * structure, flags, and choices that are single words. What is not known to be one of those is
 * dropped. NULL for instructions and skills, which are all prose. */
const struct json *item_bare(struct arena *arena, const struct item *item);
