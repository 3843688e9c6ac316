/* recipe.h: what is proposed for a well-known package. A recipe only proposes: the review shows
 * each of its grants, and the policy holds them like any others. */
#pragma once

#include "core/pin/grants.h"
#include "core/source/source.h"

/* In a value: the Chrome or Chromium that this machine has. */
#define RECIPE_BROWSER "${browser}"

/* In `unless`: a file or folder that the command or its entry names. */
#define RECIPE_ANY_PATH "<path>"

/* A grant's value, or an argument. */
struct ingredient {
    const char *value;
    const char *since;  /* the first version of the package that takes it, or NULL */
    struct strv unless; /* flags and variables with which the user has made a choice of their own */
    struct strv was; /* for NAME=${data}/FILE: where in its package the server has kept that file */
};

typedef VEC(struct ingredient) ingredient_list;

struct recipe {
    enum source_kind registry;
    const char *package; /* as requirement_package() spells it */
    ingredient_list grants[GRANT_KINDS];
    ingredient_list arguments;
    struct strv allowed_args; /* as --allow-arg takes them */
    struct strv read_only;    /* as --request takes them: enough for the tools that only read */

    /* The flags and variables that give a browser's path, a browser's name, and a kubeconfig. */
    struct strv browser_path;
    struct strv browser_name;
    struct strv kubeconfig;
};

typedef VEC(struct recipe) recipe_list;

/* Adds the recipes of a `recipes` member, which may be NULL. */
MUST_USE int recipes_read(struct arena *arena, const struct json *object, recipe_list *out,
                          struct error *err);

/* The same for a whole file of recipes. */
MUST_USE int recipes_read_document(struct arena *arena, const struct json *document,
                                   recipe_list *out, struct error *err);

/* Whether the ingredient suits a package that is asked for at `version`, which is "" for the
 * newest. A range is taken for the first version that it names. */
bool ingredient_suits(const struct ingredient *ingredient, const char *version);

/* Whether the value is a variable that leads into the private home. If so, sets `file` to the path
 * from there. */
bool ingredient_data_file(const struct ingredient *ingredient, const char **file);
