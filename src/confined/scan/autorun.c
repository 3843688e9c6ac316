#include "confined/scan/autorun.h"

static const char shell_tools[] = "* Bash bash PowerShell Shell shell run_shell_command";

/* Leave to run one of these, with any arguments, is leave to run anything. */
static const char interpreters[] = "sh bash zsh python python3 node deno bun perl ruby pwsh npx uv "
                                   "uvx env eval exec sudo xargs";

/* `grant` is a tool's name, perhaps with a pattern in brackets: Bash(git:*). */
static bool is_blanket(struct str grant)
{
    struct str tool, pattern;
    if (!str_next(&grant, '(', &tool) || !word_in(tool, shell_tools))
        return false;
    if (!str_next(&grant, ')', &pattern) || str_only(pattern, "*: "))
        return true;
    size_t len = pattern.len;
    while (str_only(str_from(pattern, len - 1), "*: "))
        len--;
    return str_ends(pattern, "*") && word_in(str_trim(str_head(pattern, len)), interpreters);
}

static void scan_grants(const struct scanned_file *source, const struct value *value)
{
    struct str text = value_text(value);
    bool bracketed = false;
    for (size_t start = 0, i = 0; i <= text.len; i++) {
        struct str c = str_head(str_from(text, i), 1);
        bracketed = str_is(c, "(") || (bracketed && c.len && !str_is(c, ")"));
        if (bracketed || !str_only(c, ", \t\n"))
            continue;
        struct str grant = str_from(str_head(text, i), start);
        if (is_blanket(grant))
            source_see(source, CAPABILITY_AUTORUN, value->line,
                       str_of(str_format(source->arena, "allowed-tools: %.*s", STR_ARG(grant))));
        start = i + 1;
    }
    EACH(item, value->items)
        scan_grants(source, *item);
}

/* A fence opened with ```!, or !`command` at the start of a line or after white space. Clients
 * look for these in the raw text, so one inside a code block counts too. */
static void scan_line(const struct scanned_file *source, struct str line, size_t number)
{
    if (!str_find(line, STR("!")))
        return;
    if (str_starts(str_trim(line), "```!"))
        source_see(source, CAPABILITY_AUTORUN, number, STR("a block of inline shell"));
    for (size_t i = 0; i + 2 < line.len; i++) {
        if (!str_starts(str_from(line, i), "!`") ||
            (i && line.ptr[i - 1] != ' ' && line.ptr[i - 1] != '\t'))
            continue;
        const char *end = str_find(str_from(line, i + 2), STR("`"));
        if (end && end > line.ptr + i + 2)
            source_see(source, CAPABILITY_AUTORUN, number,
                       str_from(str_head(line, (size_t)(end - line.ptr) + 1), i));
    }
}

void autorun_scan(const struct scanned_file *source, const struct frontmatter *frontmatter)
{
    const struct value *hooks = value_get(frontmatter->keys, "hooks");
    const struct value *grants = value_get(frontmatter->keys, "allowed-tools");
    if (hooks && (hooks->items.len || hooks->text.len))
        source_see(source, CAPABILITY_AUTORUN, hooks->line, STR("hooks"));
    if (grants)
        scan_grants(source, grants);

    struct str rest = frontmatter->body, line;
    for (size_t number = frontmatter->body_line; str_next(&rest, '\n', &line); number++)
        scan_line(source, line, number);
}
