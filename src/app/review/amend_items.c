/* The flags that name one of a server's items, or a finding. */
#include "app/review/amend.h"
#include "base/path.h"
#include "core/gate/arguments.h"
#include "core/interop/digest_set.h"
#include "core/pin/value_rule.h"
#include "trusted/source/command.h"

/* An item is named by its label, or by its bare name. */
static const char *find_label(struct arena *arena, const struct strv *labels, const char *name)
{
    if (strv_has(labels, name))
        return name;
    for (enum item_kind kind = ITEM_TOOL; kind < ITEM_KINDS; kind++)
        if (strv_has(labels, item_label(arena, kind, str_of(name))))
            return item_label(arena, kind, str_of(name));
    return NULL;
}

int amend_restore(struct arena *arena, struct settings *settings, const char *name,
                  struct error *err)
{
    const char *withheld = find_label(arena, &settings->withheld, name);
    const char *bare = find_label(arena, &settings->bare, name);
    if (withheld)
        strv_remove(&settings->withheld, withheld);
    if (bare)
        strv_remove(&settings->bare, bare);
    return withheld || bare ? 0 : error_set(err, "it is not withheld, or bare");
}

static int mark(struct arena *arena, struct pin *pin, const struct flag_use *use, struct error *err)
{
    struct strv *list = use->flag == FLAG_BARE ? &pin->settings.bare : &pin->settings.withheld;
    struct strv labels = strv_copy(arena, list);
    EACH(item, pin->words.catalog)
        strv_add(arena, &labels, item_label(arena, item->kind, item->name));
    const char *label = find_label(arena, &labels, use->value);
    if (!label)
        return error_set(err, "the server offers nothing of that name");
    if (use->flag == FLAG_BARE && strcmp(label, item_kind_name(ITEM_INSTRUCTIONS)) == 0)
        return error_set(err, "instructions are all prose; --withhold leaves them out");
    strv_add_once(arena, list, label);
    strv_sort(list);
    return 0;
}

/* Whether a call could have something at `path`. The gate is asked, with a call that does. */
static bool can_take(struct arena *arena, const struct item *tool, struct str path)
{
    struct json_writer w = json_compact(arena);
    const struct json *undeclared = NULL;
    struct buf closers = { .arena = arena };
    for (struct str name; str_next(&path, '.', &name) && !str_is(name, "*");) {
        bool is_list = str_ends(name, "[]");
        json_open(&w, NULL, '{');
        json_key(&w, str_head(name, name.len - (is_list ? 2 : 0)));
        buf_puts(&closers, is_list ? "}]" : "}");
        if (is_list)
            json_open(&w, NULL, '[');
    }
    json_put(&w, NULL, NULL);
    while (closers.len)
        json_close(&w, closers.ptr[--closers.len]);
    return arguments_check(tool, json_reread(&w), false, &undeclared) && !undeclared;
}

enum target { NO_TOOL, NO_ARGUMENT, DECLARED };

/* A rule for an argument that does not exist would seem to protect, and do nothing. */
static enum target find_target(struct arena *arena, const struct pin *pin,
                               const struct value_rule *rule)
{
    enum target target = NO_TOOL;
    EACH(item, pin->words.catalog) {
        struct str path;
        if (item->kind != ITEM_TOOL || !value_rule_path(rule, item->name, &path))
            continue;
        if (path.len && can_take(arena, item, path))
            return DECLARED;
        target = NO_ARGUMENT;
    }
    return target;
}

int amend_check_rules(struct arena *arena, const struct pin *pin, struct error *err)
{
    EACH(text, pin->settings.value_rules) {
        struct value_rule rule;
        if (value_rule_parse(*text, &rule, err) < 0)
            return -1;
        if (find_target(arena, pin, &rule) == NO_ARGUMENT)
            return error_refuse(err,
                                "%s: the rule for %.*s would do nothing, as the tool no longer "
                                "declares that argument; drop it with --arg '%.*s=', and give a "
                                "new --arg if the argument was renamed",
                                pin->name, STR_ARG(rule.target), STR_ARG(rule.target));
    }
    return 0;
}

static bool drop_rule(struct strv *rules, struct str target)
{
    EACH(text, *rules)
        if (str_equal(variable_name(*text), target))
            return strv_remove(rules, *text);
    return false;
}

static int set_rule(struct arena *arena, const struct subject *subject, struct pin *pin,
                    const char *text, struct error *err)
{
    struct strv *rules = &pin->settings.value_rules;
    struct value_rule rule;
    const char *folder;
    if (strcmp(text + variable_name(text).len, "=") == 0)
        return drop_rule(rules, variable_name(text)) ? 0
                                                     : error_set(err, "the pin has no such rule");
    if (value_rule_parse(text, &rule, err) < 0)
        return -1;
    enum target target = find_target(arena, pin, &rule);
    if (target != DECLARED)
        return error_set(err, target == NO_ARGUMENT ? "the tool declares no such argument"
                                                    : "the server offers no such tool");
    if (rule.kind == VALUE_FOLDER) {
        if (source_path(arena, subject, str_dup(arena, rule.value), &folder, err) < 0)
            return -1;
        rule.value = str_of(folder);
    }
    drop_rule(rules, rule.target);
    strv_add(arena, rules, value_rule_text(arena, &rule));
    strv_sort(rules);
    return 0;
}

static int match_published(const struct invocation *in, struct pin *pin, const char *path,
                           struct error *err)
{
    const char *source =
        flag_value(in, FLAG_PUBLISHED_AT) ? flag_value(in, FLAG_PUBLISHED_AT) : path_base(path);
    struct json_writer w = json_compact(in->arena);
    struct digest_set published;
    struct json *document;
    if (json_read_file(in->arena, path, &document, err) < 0 ||
        digest_set_read(in->arena, document, &published, err) < 0)
        return -1;
    if (secret_find(str_of(source)).len)
        return error_set(err, "its source holds a credential, and a pin is made to be shared");
    struct digest_result result = digest_set_compare_pin(in->arena, &published, pin);
    if (result.status == COMPARISON_CONTRADICTED)
        return error_refuse(err, "the server contradicts it: %s", result.reason);
    if (result.status != COMPARISON_MATCH)
        return error_set(err, "it cannot be compared with the server: %s", result.reason);
    json_open(&w, NULL, '{');
    json_put_text(&w, "source", source);
    digest_write(&w, "digest", &published.digests.set);
    if (digest_set_of_pin(in->arena, &(struct digest){ .profile = PROFILE_DEFINITION }, pin, false)
            .varies)
        json_put_bool(&w, "varies", true);
    json_close(&w, '}');
    pin->words.published = json_reread(&w);
    return 0;
}

int amend_items(const struct invocation *in, const struct subject *subject, struct pin *pin,
                struct error *err)
{
    if (flag_value(in, FLAG_PUBLISHED_AT) && !flag_value(in, FLAG_PUBLISHED))
        return error_set(err, "--published-at goes with --published");
    EACH(use, in->flags) {
        bool marks = use->flag == FLAG_WITHHOLD || use->flag == FLAG_BARE;
        if ((marks && mark(in->arena, pin, use, err) < 0) ||
            (use->flag == FLAG_PUBLISHED && match_published(in, pin, use->value, err) < 0) ||
            (use->flag == FLAG_ARG && set_rule(in->arena, subject, pin, use->value, err) < 0))
            return error_prefix(err, "%s: --%s %s", pin->name, flag_name(use->flag), use->value);
    }
    return 0;
}

int amend_waived(const struct invocation *in, struct proposal *p, struct error *err)
{
    struct strv *waived = &p->pin->settings.waived;
    EACH(use, in->flags) {
        bool found = use->flag != FLAG_WAIVE || strv_has(waived, use->value);
        EACH(finding, p->findings) {
            if (use->flag == FLAG_WAIVE &&
                str_among(str_of(use->value), WORDS(finding->lint.id, finding->capability))) {
                strv_add_once(in->arena, waived, finding->lint.id);
                found = true;
            }
        }
        if (!found)
            return error_set(err, "%s: --waive %s: there is no such finding", p->pin->name,
                             use->value);
    }
    strv_sort(waived);
    return 0;
}
