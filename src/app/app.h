/* app/ owns what a person runs. cli/ turns flags into a request, the other folders carry the
 * request out, and report/ renders the result.
 *
 * app.h: what every command can end with, the forms that its output can take, and the small pieces
 * that all messages are made of. */
#pragma once

#include "base/error.h"
#include "base/text.h"
#include "core/message/suggestion.h"

enum status { STATUS_CLEAN, STATUS_FINDING, STATUS_ERROR };

enum format {
    FORMAT_TEXT,
    FORMAT_JSON,
    FORMAT_SARIF,
    FORMAT_HTML,
    FORMAT_MARKDOWN,
    FORMAT_CYCLONEDX
};

/* For "%zu pin%s". */
#define plural(count) ((count) == 1 ? "" : "s")

/* `word` as it must be written in a command for a shell. */
static inline const char *shell_quoted(struct arena *into, const char *word)
{
    struct buf out = { .arena = into };
    text_shell_quote(&out, word);
    return buf_str(&out).ptr;
}

/* A message of ours as a person is shown it: escaped, and with its commands completed. */
static inline const char *message_shown(struct arena *into, const char *text)
{
    return text_escaped(into, str_of(suggestions_completed(into, text)));
}

/* The error's text without a leading "NAME: ", for a line that has the name already. */
static inline const char *error_without_name(const struct error *error, const char *name)
{
    size_t len = strlen(name);
    bool is_named =
        str_starts(str_of(error->text), name) && str_starts(str_of(error->text + len), ": ");
    return error->text + (is_named ? len + strlen(": ") : 0);
}
