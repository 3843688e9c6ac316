/* hints/ owns the search of a script's output for what the script may have been denied. */
#include "core/message/hints.h"

#include "confined/roles.h"

static const char *const phrases[COMPLAINTS][7] = {
    [COMPLAINS_OF_WRITE] = { "Read-only file system", "read-only file system", "EROFS" },
    [COMPLAINS_OF_READ] = { "No such file", "ENOENT", "Permission denied", "EACCES", "not found",
                            "not exist" },
    [COMPLAINS_OF_NETWORK] = { "Connection refused", "ECONNREFUSED", "Network is unreachable",
                               "ENETUNREACH", "Failed to connect" },
    [COMPLAINS_OF_FORK] = { "Operation not permitted", "EPERM", "annot fork" },
    [COMPLAINS_OF_REPOSITORY] = { "ot a git repository" },
    [COMPLAINS_OF_IDENTITY] = { "Please tell me who you are" },
};

/* Copies the name that follows `phrase` into the zeroed `out`. `text` is terminated. */
static void copy_name(char *out, size_t size, struct str text, const char *phrase,
                      const char *name_bytes)
{
    const char *at = str_find(text, str_of(phrase));
    if (!at)
        return;
    at += strlen(phrase);
    memcpy(out, at, LESSER(strspn(at, name_bytes), size - 1));
}

/* A full stop or a slash may follow a path, but not as the way to a longer path. */
static bool has_path(struct str text, const char *path)
{
    const char *start = text.ptr;
    for (const char *at; *path && (at = str_find(text, str_of(path)));) {
        text = str_from(text, (size_t)(at - text.ptr) + strlen(path));
        struct str next =
            str_head(str_from(text, str_starts(text, "/") || str_starts(text, ".")), 1);
        if ((at == start || !str_only((struct str){ at - 1, 1 }, ALPHANUMERIC "_-.")) &&
            (!next.len || !str_only(next, ALPHANUMERIC "_-/")))
            return true;
    }
    return false;
}

static int answer_mention(void *context, struct arena *arena, const void *request, void *reply,
                          struct error *err)
{
    const struct script_output *output = context;
    const struct mention_query *query = request;
    (void)arena, (void)err;
    ((struct mention *)reply)->found =
        query->is_path ? has_path(output->all, query->text)
                       : str_find(output->complaints, str_of(query->text)) != NULL;
    return 0;
}

static int run_hints(struct role_start *start, struct error *err)
{
    static const struct request_row rows[] = {
        { &mention_query_shape, &mention_shape, .answer = answer_mention }, { 0 }
    };
    struct str text = ((const struct script_output *)start->setup)->complaints;
    struct script_clues clues = { 0 };
    size_t size = sizeof(clues.python_module);
    for (size_t i = 0; i < COMPLAINTS; i++)
        for (const char *const *phrase = phrases[i]; *phrase; phrase++)
            clues.has[i] |= str_find(text, str_of(*phrase)) != NULL;
    copy_name(clues.python_module, size, text, "No module named '", ALPHANUMERIC "_");
    copy_name(clues.node_packages[0], size, text, "Cannot find module '", ALPHANUMERIC "@/_-");
    copy_name(clues.node_packages[1], size, text, "Cannot find package '", ALPHANUMERIC "@/_-");
    if (channel_send(start->channel, MSG(script_clues, &clues), NEVER, err) < 0)
        return -1;
    return channel_serve(start->channel, &(struct responder){ rows, .context = start->setup }, err);
}

const struct role hints_role = { "hints", CONFINE_DESCRIPTORS, &script_output_shape,
                                 .run = run_hints };
