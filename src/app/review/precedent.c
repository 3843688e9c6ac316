#include "app/review/precedent.h"

#include "base/file.h"
#include "base/path.h"
#include "trusted/state/accept.h"

/* The same code may lie in another folder, so a path in the code is named by the code's digest. */
static void put_word(struct json_writer *w, const struct pin *pin, const char *word)
{
    EACH(root, pin->code.roots) {
        const char *below = word ? path_below(word, root->path) : NULL;
        if (!below)
            continue;
        json_open(w, NULL, '[');
        json_put_text(w, NULL, root->tree.value.hex);
        json_put_text(w, NULL, below);
        json_close(w, ']');
        return;
    }
    json_put_text(w, NULL, word);
}

/* The tree's digest is not enough. A pin can claim any, and if it says that it is from another
 * platform, what runs here is installed from its list of packages. */
static void put_frozen(struct json_writer *w, const struct frozen *frozen)
{
    if (frozen->tree.state == DIGEST_KNOWN)
        frozen_write(w, NULL, frozen);
    else
        json_put_bool(w, NULL, frozen->scripts);
}

/* A digest of the bytes and of how they are started. Empty for a command whose code is not pinned,
 * since nothing shows that it is the same. */
static struct hash bytes_of(const struct pin *pin)
{
    AUTO_ARENA struct arena scratch = { 0 };
    struct json_writer w = json_compact(&scratch);
    const struct source *source = &pin->source;
    if (!pin->code.roots.len && !code_is_frozen(&pin->code) && !pin_is_remote(pin))
        return (struct hash){ 0 };

    json_open(&w, NULL, '[');
    json_put_text(&w, NULL, subject_kind_name(pin->kind));
    json_put_text(&w, NULL, source->url);
    EACH(root, pin->code.roots)
        json_put_text(&w, NULL, root->tree.value.hex);
    put_frozen(&w, &pin->code.frozen);
    for (enum runtime kind = 0; kind < RUNTIMES; kind++)
        put_frozen(&w, &pin->skill.packages[kind].frozen);
    json_put_text(&w, NULL, source->runner.program);
    json_put_text(&w, NULL, source->runner.interpreter);
    json_put_bool(&w, NULL, source->runner.uv.is_script);
    json_put_bool(&w, NULL, source->runner.uv.is_module);
    put_word(&w, pin, source->cwd);
    /* How the packages were asked for does not matter once they are frozen. But the flags of
     * `docker run` and `uv run` also say what is started, where, and with which variables. */
    bool only_installs = !source->runner.container && !source->runner.uv.is_run;
    size_t first = source_has_packages(source) && only_installs ? source->runner.first_argument : 0;
    for (size_t i = first; i < source->command.len; i++)
        put_word(&w, pin, source->command.at[i]);
    json_close(&w, ']');
    return sha256_of(json_written(&w));
}

static void add(struct precedents *known, const struct pin *pin, struct precedent precedent)
{
    struct hash bytes = bytes_of(pin);
    if (!*bytes.hex)
        return;
    known->first.arena = known->arena;
    size_t *first = hashmap_at(&known->first, str_copy(known->arena, str_of(bytes.hex)));
    precedent.next = *first;
    VEC_ADD(known->arena, &known->all, precedent);
    *first = known->all.len;
}

void precedents_add(struct precedents *known, const struct pin *pin)
{
    add(known, pin, (struct precedent){ .pin = pin });
}

void precedents_read(struct precedents *known, const struct places *places)
{
    const char *subjects = path_join(known->arena, places->state, "subjects");
    struct strv names;
    struct error ignored;
    if (dir_list(known->arena, subjects, &names, &ignored) < 0)
        return; /* then everything is reviewed */
    EACH(name, names) {
        AUTO_ARENA struct arena scratch = { 0 };
        const char *folder = path_join(known->arena, subjects, *name);
        const struct pin *pin = pin_last_approved(&scratch, places, folder);
        if (pin)
            add(known, pin, (struct precedent){ .folder = folder });
    }
}

static void add_all(struct arena *arena, struct strv *list, const struct strv *more)
{
    EACH(text, *more)
        strv_add_once(arena, list, *text);
    strv_sort(list);
}

void precedent_inherit(struct arena *arena, const struct pin *precedent, struct pin *pin)
{
    add_all(arena, &pin->settings.waived, &precedent->settings.waived);
    add_all(arena, &pin->settings.confirmed, &precedent->settings.confirmed);
    add_all(arena, &pin->settings.bare, &precedent->settings.bare);
    add_all(arena, &pin->settings.withheld, &precedent->settings.withheld);
}

static bool covers(const struct pin *precedent, const struct pin *proposed, bool inherits)
{
    AUTO_ARENA struct arena scratch = { 0 };
    struct pin *pin = pin_copy(&scratch, proposed);
    struct hash ours = bytes_of(pin);
    struct hash theirs = bytes_of(precedent);
    if (inherits)
        precedent_inherit(&scratch, precedent, pin);
    pin->words.catalog = (struct catalog){ 0 };
    EACH(item, proposed->words.catalog) {
        if (settings_withhold(&pin->settings, item->kind, item->name))
            continue;
        if (!catalog_match(&precedent->words.catalog, item))
            return false;
        VEC_ADD(&scratch, &pin->words.catalog, *item);
    }
    EACH(id, pin->settings.waived)
        if (!strv_has(&precedent->settings.waived, *id))
            return false;
    return hash_equal(&ours, &theirs) && !pin_reaches_further(pin, precedent);
}

const struct pin *precedents_find(const struct precedents *known, const struct proposal *p,
                                  bool inherits)
{
    struct hash bytes = bytes_of(p->pin);
    /* Reach that was taken from this very subject is not vouched for by another. */
    if (!known->all.len || (p->state.accepted && pin_reaches_further(p->pin, p->state.accepted)))
        return NULL;
    for (size_t n = hashmap_get(&known->first, str_of(bytes.hex)); n;) {
        const struct precedent *precedent = &known->all.at[n - 1];
        const struct pin *pin = precedent->pin;
        if (!pin)
            pin = pin_last_approved(known->arena, p->subject->places, precedent->folder);
        if (pin && covers(pin, p->pin, inherits))
            return pin;
        n = precedent->next;
    }
    return NULL;
}

static bool holds_back(const struct pin *pin, const struct item *item)
{
    const struct item *same = item->definition ? catalog_match(&pin->words.catalog, item) : NULL;
    return same && same->quarantined;
}

bool precedent_settles(const struct pin *precedent, struct proposal *p)
{
    EACH(item, p->pin->words.catalog)
        if (!item->quarantined && holds_back(precedent, item))
            return false;
    EACH(finding, p->findings)
        if (finding->lint.level == LINT_NOTE || holds_back(precedent, &finding->item))
            finding->is_new = false;
    return true;
}
