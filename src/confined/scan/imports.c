/* What a server's script loads, as far as its text shows. The text is searched and not parsed: a
 * script in any language may name a file anywhere, and a wrong guess only pins one file more. */
#include "confined/scan/scan.h"

#define SPECIFIER_MAX 256

static const char node_builtins[] = "assert buffer child_process crypto dgram dns events fs http "
                                    "https module net os path process readline stream timers tls "
                                    "url util vm worker_threads zlib";

/* Whether `text` has `prefix` and then `name`, with nothing more of a name after it. */
static bool mentions(struct arena *arena, struct str text, const char *prefix, struct str name)
{
    struct str wanted = str_of(str_format(arena, "%s%.*s", prefix, STR_ARG(name)));
    for (const char *at; name.len && (at = str_find(text, wanted));) {
        text = str_from(text, (size_t)(at - text.ptr) + wanted.len);
        if (!text.len || !str_only(str_head(text, 1), ALPHANUMERIC "_-"))
            return true;
    }
    return false;
}

static bool is_node_package(struct str specifier)
{
    struct str first;
    if (!str_only(specifier, ALPHANUMERIC "@/._-") || !str_next(&specifier, '/', &first))
        return false;
    return first.len && first.ptr[0] != '.' && !word_in(first, node_builtins);
}

void scan_imports(struct arena *arena, const struct imports_request *request,
                  struct imports_reply *out)
{
    struct str text = request->script;
    *out = (struct imports_reply){
        .python_path = str_find(text, STR("sys.path.")),
        .dotenv = str_find(text, STR("dotenv")) || str_find(text, STR("loadEnvFile")),
    };
    EACH(neighbour, request->neighbours) {
        bool is_mentioned = mentions(arena, text, "", neighbour->file);
        for (const char *const *prefix = WORDS("./", "import ", "from "); *prefix; prefix++)
            is_mentioned = is_mentioned || mentions(arena, text, *prefix, neighbour->module);
        VEC_ADD(arena, &out->is_mentioned, is_mentioned);
    }
    /* A quoted specifier follows each of these. */
    const char *const *opener = WORDS("from ", "import ", "import(", "require(");
    for (; *opener; opener++) {
        text = request->script;
        for (const char *at; (at = str_find(text, str_of(*opener)));) {
            text = str_from(text, (size_t)(at - text.ptr) + strlen(*opener));
            struct str quoted = str_head(str_from(text, 1), SPECIFIER_MAX);
            struct str specifier;
            if (!str_only(str_head(text, 1), "\"'") || !text.len ||
                !str_next(&quoted, text.ptr[0], &specifier))
                continue;
            out->node_packages |= is_node_package(specifier);
            if (str_starts(specifier, "../"))
                strv_add(arena, &out->above, str_dup(arena, specifier));
        }
    }
}
