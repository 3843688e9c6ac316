/* syntax/ owns the parsers that give a tree: tree-sitter's, and on top of those the readers of
 * clients' configs, which config.c serves as the role `config`.
 *
 * syntax.h: the trees, and a walk over them. A null node is taken as absent. */
#pragma once

#include <tree_sitter/api.h>

#include "base/json/tree.h"
#include "confined/scan/source.h"
#include "core/message/msg.h"

const TSLanguage *tree_sitter_bash(void);
const TSLanguage *tree_sitter_javascript(void);
const TSLanguage *tree_sitter_python(void);
const TSLanguage *tree_sitter_toml(void);
const TSLanguage *tree_sitter_tsx(void);
const TSLanguage *tree_sitter_typescript(void);

/* TOML 1.0. An error starts with the line's number and a colon. */
MUST_USE int toml_read(struct arena *arena, struct str text, struct value **out, struct error *err);

/* An object in JSON that may have comments, trailing commas and a byte order mark, or be empty. */
MUST_USE int jsonc_read(struct arena *arena, struct str text, struct value **out,
                        struct error *err);

/* What the role answers. Exported for the fuzzer. */
extern const struct request_row config_requests[];

#define NO_NODE ((TSNode){ 0 })
#define AUTO_SYNTAX __attribute__((cleanup(syntax_free)))

/* There is always a tree: what does not parse becomes error nodes in it. */
TSTree *syntax_parse(const TSLanguage *language, struct str text);
void syntax_free(TSTree **tree);

/* The line of the first part that does not parse, or 0. */
size_t syntax_fault(const TSTree *tree);

/* Parses a source, and notes a fault in it as `unscanned`. */
TSTree *syntax_parse_code(const TSLanguage *language, const struct scanned_file *source);

/* A node, and the way to it from the root. */
struct place {
    TSNode node;
    const char *type;
    const char *field; /* what it is to its parent, or "" */
    const struct place *up, *next;
};

/* The named nodes in the order of the text. Moving through a tree is slow, so it is done once. */
const struct place *syntax_places(const struct scanned_file *source, const TSTree *tree);

#define EACH_PLACE(it, first) for (const struct place *it = first; it; it = it->next)

/* `types` is a string constant that holds names of types, separated by spaces. */
bool node_is(TSNode node, const char *types);
bool place_is(const struct place *place, const char *types); /* which may be NULL */

/* Whether a node is the `field` of one of `types`. */
bool place_is_field(const struct place *place, const char *field, const char *types);

TSNode node_field(TSNode node, const char *field); /* which is a string constant */
struct str node_text(const struct scanned_file *source, TSNode node);
size_t node_line(TSNode node);

/* The named children, less comments. */
typedef VEC(TSNode) node_list;
node_list node_children(struct arena *arena, TSNode node);
TSNode node_child(TSNode node, size_t index);
