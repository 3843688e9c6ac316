#include "confined/scan/manifest.h"

#include "base/path.h"
#include "base/url/host.h"
#include "confined/scan/autorun.h"

static void add_words(const struct scanned_file *source, struct str text, struct strv *out)
{
    for (size_t start = 0, i = 0; i <= text.len; i++) {
        if (i < text.len && !str_only(str_head(str_from(text, i), 1), ", \t\n"))
            continue;
        if (i > start)
            strv_add(source->arena, out, source_text(source, str_from(str_head(text, i), start)));
        start = i + 1;
    }
}

/* A list of strings, or one string of words. */
static int read_words(const struct scanned_file *source, const struct value *value,
                      struct strv *out, struct error *err)
{
    bool understood = value->type == VALUE_TEXT || value->type == VALUE_LIST;
    add_words(source, value_text(value), out);
    EACH(item, value->items) {
        understood &= (*item)->type == VALUE_TEXT;
        add_words(source, value_text(*item), out);
    }
    return understood ? 0
                      : error_set(err, "%zu: `%.*s` must be a list of strings", value->line,
                                  STR_ARG(value->key));
}

static int read_capabilities(const struct scanned_file *source, const struct value *value,
                             struct error *err)
{
    struct strv words = { 0 }, known = { 0 };
    unsigned declared = 0;
    if (read_words(source, value, &words, err) < 0)
        return -1;
    for (enum capability capability = 0; capability < CAPABILITIES; capability++)
        strv_add(source->arena, &known, capability_name(capability));
    EACH(word, words) {
        enum capability capability;
        if (capability_parse(str_of(*word), &capability))
            declared |= CAPABILITY_BIT(capability);
        else if (words.len > 1 || strcmp(*word, "none") != 0)
            return error_set(err, "%zu: there is no capability `%.*s`; the capabilities are %s",
                             value->line, STR_ARG(str_of(*word)),
                             strv_join(source->arena, &known, ", "));
    }
    source->scan->declares = true;
    source->scan->declared = declared;
    return 0;
}

static int read_egress(const struct scanned_file *source, const struct value *value,
                       struct error *err)
{
    struct strv hosts = { 0 };
    struct host_rule rule;
    if (read_words(source, value, &hosts, err) < 0)
        return -1;
    EACH(host, hosts)
        if (host_rule_parse(str_of(*host), &rule, err) < 0)
            return error_prefix(err, "%zu: egress", value->line);
    source->scan->egress = hosts;
    return 0;
}

static int read_entry(const struct scanned_file *source, const struct value *value,
                      struct error *err)
{
    struct str text = str_trim(value_text(value));
    const char *path = source_text(source, str_from(text, str_starts(text, "./") ? 2 : 0));
    if (!*path || *path == '/' || !path_is_plain(path))
        return error_set(err, "%zu: `%.*s` must be the path of a file within the skill",
                         value->line, STR_ARG(value->key));
    source->scan->entry = path;
    return 0;
}

static const struct field {
    const char *key;
    int (*read)(const struct scanned_file *source, const struct value *value, struct error *err);
} fields[] = {
    { "capabilities", read_capabilities },
    { "egress", read_egress },
    { "entry", read_entry },
};

/* Anyone may use a key without our prefix. It is meant for us if most of its words are ours, so
 * that a slip of the pen does not quietly cancel a declaration. */
static bool is_meant_for_us(const struct scanned_file *source, const struct value *value)
{
    struct strv words = { 0 };
    struct error ignored;
    enum capability capability;
    size_t ours = 0;
    if (!str_is(value->key, "capabilities") || read_words(source, value, &words, &ignored) < 0)
        return false;
    EACH(word, words)
        ours += capability_parse(str_of(*word), &capability);
    return words.len >= 2 && ours * 2 > words.len;
}

static int read_metadata(const struct scanned_file *source, const struct value *metadata,
                         const struct field *field, struct error *err)
{
    const struct value *value = value_get(value_get(metadata, "pinlatch"), field->key);
    for (const char *separator = ".-"; !value && *separator; separator++)
        value =
            value_get(metadata, str_format(source->arena, "pinlatch%c%s", *separator, field->key));
    if (value)
        return field->read(source, value, err);
    value = value_get(metadata, field->key);
    return value && field->read(source, value, err) < 0 && is_meant_for_us(source, value) ? -1 : 0;
}

static void read_names(const struct scanned_file *source, const struct value *table)
{
    source->scan->name = source_text(source, str_trim(value_text(value_get(table, "name"))));
    source->scan->description =
        source_text(source, str_trim(value_text(value_get(table, "description"))));
}

int manifest_read_markdown(const struct scanned_file *source, struct error *err)
{
    struct frontmatter frontmatter = frontmatter_read(source->arena, source->text);
    read_names(source, frontmatter.keys);
    autorun_scan(source, &frontmatter);
    for (const struct field *field = fields; field < fields + COUNT_OF(fields); field++)
        if (read_metadata(source, value_get(frontmatter.keys, "metadata"), field, err) < 0)
            return -1;
    return 0;
}

void manifest_scan_nested(const struct scanned_file *source)
{
    struct frontmatter frontmatter = frontmatter_read(source->arena, source->text);
    autorun_scan(source, &frontmatter);
}

int manifest_read_toml(const struct scanned_file *source, struct error *err)
{
    struct value *root;
    if (toml_read(source->arena, source->text, &root, err) < 0)
        return -1;
    const struct value *section = value_get(root, "skill");
    read_names(source, value_get(section, "name") ? section : root);
    for (const struct field *field = fields; field < fields + COUNT_OF(fields); field++) {
        const struct value *outer = value_get(root, field->key);
        const struct value *inner = value_get(section, field->key);
        if (outer && inner)
            return error_set(err, "%zu: `%s` is set twice", inner->line, field->key);
        if ((outer || inner) && field->read(source, outer ? outer : inner, err) < 0)
            return -1;
    }
    return 0;
}
