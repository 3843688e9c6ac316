#include "core/message/suggestion.h"

#define PROGRAM "pinlatch "

static const char *carried = "";

void suggestions_carry(const char *flags)
{
    carried = flags;
}

const char *suggestions_flags(void)
{
    return carried;
}

/* Only the commands that use pins or the state. */
static bool starts_with_command(const char *text)
{
    return word_in(str_until(str_of(text), " `\n"),
                   "add allow approve audit check diff doctor exec gc init install keyring list "
                   "log login outdated remove run serve show");
}

const char *suggestions_completed(struct arena *arena, const char *text)
{
    if (!*carried || !text)
        return text;
    struct buf out = { .arena = arena };
    for (const char *found; (found = strstr(text, PROGRAM));) {
        const char *rest = found + strlen(PROGRAM);
        buf_add(&out, (struct str){ text, (size_t)(rest - text) });
        bool starts_word = out.len == strlen(PROGRAM) || strchr(" `\n", found[-1]);
        if (starts_word && starts_with_command(rest))
            buf_puts(&out, carried);
        text = rest;
    }
    buf_puts(&out, text);
    return buf_str(&out).ptr;
}
