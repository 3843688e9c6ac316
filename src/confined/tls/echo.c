#include "confined/tls/dialogue.h"

#include "base/text.h"
#include "core/secret/placeholder.h"

static void add_form(struct arena *arena, echo_list *forms, struct echo_form form)
{
    struct buf marks = { .arena = arena };
    EACH(other, *forms)
        if (str_equal(other->value, form.value))
            return;
    buf_puts(&marks, form.marks ? form.marks : "");
    for (size_t i = form.known; i < form.placeholder.len; i++) {
        char c = form.placeholder.ptr[i];
        if (!byte_is(c, BYTE_ALPHANUMERIC) && !strchr(buf_str(&marks).ptr, c))
            buf_putc(&marks, c);
    }
    form.marks = buf_str(&marks).ptr;
    VEC_ADD(arena, forms, form);
}

/* How libraries escape punctuation. They differ in what they leave as it is. */
static const struct escaping {
    const char *kept;
    bool is_lower;
} escapings[] = {
    { "-._~", false },      { "-._~", true },  { "-._~/", false },
    { "-._~!*'()", false }, { "-._*", false },
};

static struct str url_form(struct arena *arena, struct str text, const struct escaping *how)
{
    struct buf out = { .arena = arena };
    for (size_t i = 0; i < text.len; i++)
        if (byte_is(text.ptr[i], BYTE_ALPHANUMERIC) || strchr(how->kept, text.ptr[i]))
            buf_putc(&out, text.ptr[i]);
        else
            buf_printf(&out, how->is_lower ? "%%%02x" : "%%%02X", text.ptr[i]);
    return buf_str(&out);
}

static struct str json_form(struct arena *arena, struct str text, const char *escaped)
{
    struct buf out = { .arena = arena };
    for (size_t i = 0; i < text.len; i++) {
        if (strchr(escaped, text.ptr[i]))
            buf_putc(&out, '\\');
        buf_putc(&out, text.ptr[i]);
    }
    return buf_str(&out);
}

/* The digits of base64 that `text` alone decides, when it follows `offset` other bytes. */
static struct str base64_form(struct arena *arena, struct str text, size_t offset)
{
    const char *padded = str_format(arena, "%*s%s", (int)offset, "", str_dup(arena, text));
    struct str digits = str_of(base64_encode(arena, str_of(padded)));
    return str_from(str_head(digits, (offset + text.len) * 8 / 6), (offset * 8 + 5) / 6);
}

void echo_add_forms(struct arena *arena, echo_list *forms, const struct held_secret *secret,
                    bool as_basic)
{
    struct str real = secret->value;
    struct str fake = secret->placeholder;
    size_t known = placeholder_prefix(real);
    if (!real.len)
        return;
    add_form(arena, forms, (struct echo_form){ real, fake, known, NULL });
    for (const struct escaping *how = escapings; how < escapings + COUNT_OF(escapings); how++)
        add_form(arena, forms,
                 (struct echo_form){ url_form(arena, real, how), url_form(arena, fake, how), known,
                                     NULL });
    for (const char *const *escaped = WORDS("\"\\", "\"\\/"); *escaped; escaped++)
        add_form(arena, forms,
                 (struct echo_form){ json_form(arena, real, *escaped),
                                     json_form(arena, fake, *escaped), known, NULL });
    /* The subject chooses the other half of a Basic value, and so where the secret starts in it. */
    for (size_t offset = 0; as_basic && offset < 3; offset++)
        add_form(arena, forms,
                 (struct echo_form){ base64_form(arena, real, offset),
                                     base64_form(arena, fake, offset), known, "+/" });
}

/* The subject can see what is held back. If that were only a true start of the secret, the subject
 * could have the host send guesses, and learn the secret a byte at a time. So this goes only by
 * what the placeholder shows too. An event ends with a line feed, and so is never held. */
static size_t possible_start(const struct echo_form *form, struct str text)
{
    size_t run = 0; /* bytes at the end that the secret part could hold */
    size_t longest = LESSER(text.len, form->value.len - 1);
    for (char c; run < longest; run++) {
        c = text.ptr[text.len - 1 - run];
        if (!byte_is(c, BYTE_ALPHANUMERIC) && !(c && strchr(form->marks, c)))
            break;
    }
    for (size_t len = LESSER(longest, run + form->known); len; len--)
        if (memcmp(text.ptr + text.len - len, form->placeholder.ptr, LESSER(len, form->known)) == 0)
            return len;
    return 0;
}

size_t echo_replace(const echo_list *forms, char *text, size_t len)
{
    size_t held = 0;
    EACH(form, *forms) {
        struct str rest = { text, len };
        for (const char *at; form->value.len && (at = str_find(rest, form->value));) {
            memcpy(text + (at - text), form->placeholder.ptr, form->value.len);
            rest = str_from(rest, (size_t)(at - rest.ptr) + form->value.len);
        }
    }
    EACH(form, *forms)
        if (form->marks)
            held = GREATER(held, possible_start(form, (struct str){ text, len }));
    return held;
}
