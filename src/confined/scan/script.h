/* script.h: the scan that Python and JavaScript share. One walk collects bindings, a second
 * reports what each use of a name does, and a third looks for commands. Where the grammars differ
 * only in what they call a node, the shared code lists both words. */
#pragma once

#include "confined/syntax/bindings.h"

/* What it means to use a name, once aliases are undone. A name is dotted, and starts with its
 * module, or with `builtins` or `globalThis`. A slash in the name of a JavaScript module is a dot
 * too. */
struct name_rule {
    unsigned effects;
    const char *patterns; /* separated by spaces; NULL ends a table */
};

struct script;

struct dialect {
    /* A pattern covers every name below it, and a pattern that ends in * every name that starts so.
     * The longest pattern wins. */
    const struct name_rule *names;
    /* For the last part of what is called, when no rule knows its name. A pattern that starts with
     * a * covers every method that ends so. The first pattern wins. */
    const struct name_rule *methods;
    const char *globals; /* the module of a name that nothing binds */
    const char *scopes;  /* types of node */
    void (*bind)(struct script *script, const struct place *place);
};

extern const struct dialect python_dialect;

struct script {
    const struct scanned_file *source;
    const struct dialect *dialect;
    const struct name_index *index; /* of the dialect's names */
    struct bindings bindings;
    struct strv starred; /* modules that were imported with a * */
    bool runs_unknown;   /* it starts a program that is named elsewhere */
};

#define NAME_KEPT 200 /* bytes of a module's name, which each use of the module reads again */

#define CALLS "call call_expression new_expression"
#define MEMBERS "attribute member_expression"
#define SUBSCRIPTS "subscript subscript_expression"
#define WRAPPINGS                                                                                  \
    "parenthesized_expression await await_expression as_expression satisfies_expression "          \
    "non_null_expression"
#define LISTS "list tuple array"

void script_scan(const struct scanned_file *source, const TSLanguage *language,
                 const struct dialect *dialect);

/* Binds `name` in the innermost scope that holds `place`, or is it. See struct binding. */
void script_bind(struct script *script, const struct place *place, TSNode name, TSNode value,
                 const char *path);

/* The expression without the brackets, `await` and casts around it. */
TSNode expression_core(TSNode node);
TSNode expression_callee(TSNode call);
TSNode expression_object(TSNode member_or_subscript);
TSNode expression_key(TSNode member_or_subscript);

/* The last word of what is called. */
struct str expression_method(const struct script *script, TSNode call);

/* The first argument. In Python it may have a keyword such as `args` or `cmd`. */
TSNode expression_argument(const struct script *script, TSNode call);

/* False unless the node is one string, with nothing computed in it. */
bool expression_literal(const struct script *script, TSNode node, struct str *out);

/* As much of a string as can be told, following variables, with UNKNOWN_WORD for the rest. */
struct str expression_text(const struct script *script, TSNode node);

/* The dotted name that an expression stands for, or NULL. */
const char *resolve_name(const struct script *script, TSNode node);

/* The dotted form of a module's name. */
const char *resolve_module(const struct script *script, struct str specifier);

/* Whether calling `name` imports the module that its argument names. */
bool resolve_is_importer(const char *name);

struct rule_match {
    unsigned effects;
    size_t len; /* of the pattern; 0 if there is none */
};

struct rule_match rule_for(const struct script *script, struct str name);
