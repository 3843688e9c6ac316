/* package.h: the packages that a pin holds, under the names by which their registries know them. */
#pragma once

#include "core/pin/pin.h"

enum package_kind { PACKAGE_NPM, PACKAGE_PYPI, PACKAGE_GIT, PACKAGE_IMAGE, PACKAGE_KINDS };

/* A pin may be anyone's, so no text here is escaped. */
struct package {
    enum package_kind kind;
    /* For npm the real name, and not an alias. For PyPI the name as PEP 503 folds it. For git a
     * URL, and for an image a full name such as docker.io/mcp/fetch. */
    const char *name;
    const char *version;   /* for git a commit, for an image sha256:HEX; "" if there is none yet */
    const char *folder;    /* in a repository, or NULL */
    struct strv integrity; /* npm's "sha512-BASE64", or a "sha256:HEX" for each of PyPI's files */
    bool is_asked;         /* a command or a skill names it, so it is not only a dependency */
    bool is_built;         /* a Python project that was built from its repository, and not PyPI's */
    const struct pin *holder; /* the pin, or one of a plugin's servers */
    const struct json *entry; /* in the holder's frozen packages, with its key; NULL for git */
};

typedef VEC(struct package) package_list;

/* "npm", "pypi", "git" or "image". */
const char *package_kind_name(enum package_kind kind);

/* Every package that the pin has frozen, for any platform: a server's, those of a skill's or a
 * plugin's scripts, and those of a plugin's servers. A release that is installed in several places
 * is listed for each. Packages inside a local folder are only files of that, and are not listed. */
package_list pin_packages(struct arena *arena, const struct pin *pin);

/* The package that is the subject itself. False if there is none, as for local code or a URL. */
bool pin_own_package(struct arena *arena, const struct pin *pin, struct package *out);

/* "npm:left-pad@1.3.0", or with no version "npm:left-pad". */
const char *package_text(struct arena *arena, const struct package *package);
