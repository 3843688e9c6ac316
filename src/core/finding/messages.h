/* messages.h: all that passes to and from the lint and scan workers. Neither asks for anything. */
#pragma once

#include "core/finding/finding.h"
#include "core/finding/skill_file.h"
#include "core/message/msg.h"

enum lint_form { LINT_ITEM, LINT_SKILL_FILE, LINT_MANIFEST, LINT_FORMS };

struct lint_text {
    enum lint_form form;
    enum item_kind kind; /* of an item */
    struct str name;     /* an item's, or the path of a skill's file */
    struct str text;     /* an item's definition as JSON, or a file's bytes */
};

struct lint_request {
    VEC(struct lint_text) texts;
};

struct lint_other_pin {
    const char *name;
    struct strv tools;
};

/* A struct lint_context, with only the parts of its catalogs that the linter reads. */
struct lint_setup {
    const char *name;
    struct lint_request own;
    VEC(struct lint_other_pin) neighbours;
    struct strv hosts, shapes;
    bool gives_sentences;
};

struct lint_answer {
    lint_findings findings; /* not yet explained: a worker cannot choose an id or our words */
    const char *fault;      /* why the text is no manifest, or NULL */
};

struct lint_reply {
    VEC(struct lint_answer) answers; /* one for each text */
};

/* The answer to a struct scan_input. */
struct scan_reply {
    struct scan_result scan; /* its capability uses name no file */
    const char *fault;       /* why a declaration cannot be understood, or NULL */
};

/* A file or folder beside a script. A name that is "" is not looked for. */
struct script_neighbour {
    struct str module; /* by which the script would import the neighbour */
    struct str file;   /* by which the script would open or run it */
};

struct imports_request {
    struct str script;
    VEC(struct script_neighbour) neighbours;
};

struct imports_reply {
    VEC(bool) is_mentioned; /* for each neighbour */
    struct strv above;      /* what the script imports, as Node would, by a path from "../" */
    bool node_packages;     /* it imports a package, as Node would */
    bool python_path;       /* it changes where Python looks for modules */
    bool dotenv;            /* it loads variables from a file */
};

extern const struct shape lint_setup_shape, lint_request_shape, lint_reply_shape, scan_input_shape,
    scan_reply_shape, imports_request_shape, imports_reply_shape;
