#include "core/pin/autorun.h"

#include "base/sha256.h"
#include "base/text.h"

#define SHOWN_MAX 200

/* Members that say when or for how long something runs, or what it is called. */
#define HARMLESS_KEYS                                                                              \
    "name description comment matcher timeout timeoutSec statusMessage failClosed padding"

struct str autorun_text(struct arena *arena, struct str text)
{
    if (text.len <= SHOWN_MAX)
        return text;
    return str_of(str_format(arena, "%.*s… (sha256:%.32s)", STR_ARG(text_clip(text, SHOWN_MAX)),
                             sha256_of(text).hex));
}

autorun_list autorun_in(struct arena *arena, const struct scan_result *scan)
{
    autorun_list uses = { 0 };
    EACH(use, scan->observed)
        if (use->capability == CAPABILITY_AUTORUN)
            VEC_ADD(arena, &uses, *use);
    return uses;
}

autorun_list autorun_gained(struct arena *arena, const autorun_list *before,
                            const autorun_list *after)
{
    AUTO_ARENA struct arena scratch = { 0 };
    struct hashmap known = { .arena = &scratch };
    autorun_list gained = { 0 };
    EACH(use, *before)
        *hashmap_at(&known, str_of(use->what)) = 1;
    EACH(use, *after)
        if (!(*hashmap_at(&known, str_of(use->what)))++)
            VEC_ADD(arena, &gained, *use);
    return gained;
}

const char *autorun_line(struct arena *arena, const struct capability_use *use)
{
    return str_format(arena, "%s:%zu (%s)", use->file, use->line, use->what);
}

void autorun_write(struct json_writer *w, const char *key, const autorun_list *uses)
{
    json_open(w, key, '[');
    EACH(use, *uses) {
        json_open(w, NULL, '{');
        json_put_text(w, "file", use->file);
        json_put_int(w, "line", (int64_t)use->line);
        json_put_text(w, "what", use->what);
        json_close(w, '}');
    }
    json_close(w, ']');
}

static int key_order(const void *left, const void *right)
{
    const struct value *const *a = left;
    const struct value *const *b = right;
    return str_compare((*a)->key, (*b)->key);
}

static bool is_left_out(const struct value *member)
{
    return word_in(member->key, "command args " HARMLESS_KEYS) ||
           (str_is(member->key, "type") && word_in(member->text, "command stdio local"));
}

static void add_words(struct buf *out, const struct value *value, bool is_entry)
{
    VEC(const struct value *) items = { 0 };
    if (!value)
        return;
    if (value->type < VALUE_LIST) {
        buf_add(out, value->text);
        buf_putc(out, ' ');
    }
    EACH(item, value->items)
        if (!is_entry || !is_left_out(*item))
            VEC_ADD(out->arena, &items, *item);
    if (value->type == VALUE_TABLE)
        VEC_SORT(&items, key_order);
    EACH(item, items) {
        buf_add(out, (*item)->key);
        buf_puts(out, value->type == VALUE_TABLE ? "=" : "");
        add_words(out, *item, false);
    }
}

struct str autorun_launch(struct arena *arena, const struct value *entry)
{
    struct buf out = { .arena = arena };
    add_words(&out, value_get(entry, "command"), false);
    add_words(&out, value_get(entry, "args"), false);
    add_words(&out, entry, true);
    return str_trim(buf_str(&out));
}

static void add_handlers(struct arena *arena, struct str event, const struct value *value,
                         autorun_hook_list *out)
{
    const struct value *group = value_get(value, "hooks");
    if (value->type == VALUE_LIST)
        EACH(item, value->items)
            add_handlers(arena, event, *item, out);
    if (group)
        add_handlers(arena, event, group, out);

    /* One client would take this for a group, and another for a handler. */
    bool runs = value_get(value, "command") || value_get(value, "bash");
    if (value->type == VALUE_TABLE && value->items.len && (!group || runs))
        VEC_ADD(arena, out, { event, value });
}

autorun_hook_list autorun_hooks(struct arena *arena, const struct value *hooks)
{
    autorun_hook_list handlers = { 0 };
    if (hooks)
        EACH(event, hooks->items)
            add_handlers(arena, (*event)->key, *event, &handlers);
    return handlers;
}
