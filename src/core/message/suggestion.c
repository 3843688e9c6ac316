#include "core/message/suggestion.h"

#define PROGRAM "pinlatch "

static struct strv carried;

void suggestions_carry(struct strv flags)
{
    carried = flags;
}

struct strv suggestions_flags(void)
{
    return carried;
}

/* `at` is a PROGRAM in `text`. Only the commands that use pins or the state count. */
static bool starts_command(const char *text, const char *at)
{
    struct str before = { text, (size_t)(at - text) };
    return (!before.len || str_ends(before, "`") || str_ends(before, ": ")) &&
           word_in(str_until(str_of(at + strlen(PROGRAM)), " `\n"),
                   "add allow approve audit check diff doctor exec gc init install keyring list "
                   "log login outdated remove run serve show");
}

/* Where a command's own flags end. NULL if it was cut short inside a quoted word: that word may be
 * a subject's, and our quotes would then let it out. */
static const char *end_of_flags(const char *at)
{
    bool is_quoted = false;
    for (; *at; at++) {
        if (!is_quoted && (strchr("`;\n", *at) || strncmp(at, " -- ", strlen(" -- ")) == 0))
            break;
        if (!is_quoted && *at == '\\' && at[1])
            at++;
        else
            is_quoted ^= *at == '\'';
    }
    return is_quoted ? NULL : at;
}

/* `init --local` chooses where the pins go, and refuses --pins. */
static bool lacks(struct str command, const char *flag)
{
    struct str name = str_until(str_of(flag), " ");
    return !str_find(command, name) &&
           !(str_is(name, "--pins") && str_starts(command, PROGRAM "init --local"));
}

const char *suggestions_completed(struct arena *arena, const char *text)
{
    if (!carried.len || !text)
        return text;
    struct buf out = { .arena = arena };
    const char *rest = text;
    for (const char *at; (at = strstr(rest, PROGRAM));) {
        bool is_command = starts_command(text, at);
        const char *end = is_command ? end_of_flags(at) : at + strlen(PROGRAM);
        if (!end)
            break;
        buf_add(&out, (struct str){ rest, (size_t)(end - rest) });
        EACH(flag, carried)
            if (is_command && lacks((struct str){ at, (size_t)(end - at) }, *flag))
                buf_printf(&out, " %s", *flag);
        rest = end;
    }
    buf_puts(&out, rest);
    return buf_str(&out).ptr;
}
