#include "core/source/bridge.h"

#include "base/path.h"
#include "base/url/url.h"
#include "core/source/launcher.h"

/* Each member but the first lists flags. Without `url`, the URL stands on its own. */
static const struct bridge_row {
    enum source_kind registry;
    const char *name;
    const char *url, *header;
    const char *header_pair; /* takes a name and a value, as two words */
    const char *bearer;
    const char *harmless, *harmless_with_value;
} rows[] = {
    { SOURCE_NPM, "mcp-remote", .header = "--header",
      .harmless = "--allow-http --debug --silent --enable-proxy",
      .harmless_with_value = "--transport --auth-timeout" },
    { SOURCE_NPM, "supergateway", .url = "--sse --streamableHttp", .header = "--header",
      .bearer = "--oauth2Bearer", .harmless_with_value = "--logLevel" },
    { SOURCE_PYPI, "mcp-proxy", .header_pair = "-H --headers", .harmless = "--debug",
      .harmless_with_value = "--transport --log-level" },
};

static const char *value_of(struct launcher_line *line, const char *flags)
{
    return flags ? launcher_flag_value(line, flags) : NULL;
}

static bool read_word(const struct bridge_row *row, struct launcher_line *line, struct bridge *out)
{
    const char *word = launcher_word(line);
    const char *value;
    if ((value = row->url ? value_of(line, row->url) : word[0] == '-' ? NULL : word)) {
        /* A port after the URL is where mcp-remote would wait for a login. */
        if (out->url)
            return str_only(str_of(value), DIGITS);
        out->url = value;
    } else if ((value = value_of(line, row->header))) {
        strv_add(line->arena, &out->headers, value);
    } else if ((value = value_of(line, row->bearer))) {
        strv_add(line->arena, &out->headers,
                 str_format(line->arena, "Authorization: Bearer %s", value));
    } else if ((value = value_of(line, row->header_pair)) && line->at + 1 < line->command->len) {
        strv_add(line->arena, &out->headers,
                 str_format(line->arena, "%s: %s", value, line->command->at[++line->at]));
    } else {
        return word_in(str_of(word), str_of(row->harmless).ptr) ||
               value_of(line, row->harmless_with_value);
    }
    return true;
}

static const struct bridge_row *row_of(struct arena *arena, const struct source *source)
{
    const char *package = source_package(arena, source);
    const char *program = package ? source->runner.program : path_base(source->command.at[0]);
    for (const struct bridge_row *row = rows; row < rows + COUNT_OF(rows); row++)
        if ((!program || strcmp(program, row->name) == 0) &&
            (!package || (source->kind == row->registry && strcmp(package, row->name) == 0)))
            return row;
    return NULL;
}

bool bridge_read(struct arena *arena, const struct strv *command, struct bridge *out)
{
    struct source source = { 0 };
    struct error ignored;
    struct url url;
    *out = (struct bridge){ 0 };
    if (!command->len || source_set_words(arena, &source, *command, &ignored) < 0)
        return false;
    const struct bridge_row *row = row_of(arena, &source);
    struct launcher_line line = { arena, .command = command,
                                  .at = GREATER(source.runner.first_argument, 1) };
    for (; row && launcher_word(&line); line.at++)
        if (!read_word(row, &line, out))
            return false;
    EACH(header, out->headers)
        if (header_check(*header, &ignored) < 0)
            return false;
    return out->url &&
           (strstr(out->url, "${") ? !str_starts(str_of(out->url), "http://")
                                   : url_parse(arena, str_of(out->url), &url, &ignored) == 0);
}
