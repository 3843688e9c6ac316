#include "core/pin/tree.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/path.h"

#define NAMED_MAX 3
#define LINKS_MAX 40

#define IGNORED WORDS(".git", ".venv", "__pycache__", ".DS_Store")

bool tree_ignores(const char *name)
{
    return str_among(str_of(name), IGNORED);
}

bool tree_ignores_path(const char *path)
{
    for (struct str rest = str_of(path), name; str_next(&rest, '/', &name);)
        if (str_among(name, IGNORED))
            return true;
    return false;
}

static int by_path(const void *a, const void *b)
{
    return strcmp(((const struct tree_entry *)a)->path, ((const struct tree_entry *)b)->path);
}

bool is_source_file(const char *name)
{
    return word_in(str_of(strrchr(name, '.')),
                   ".js .mjs .cjs .ts .mts .cts .tsx .py .sh .rb .pl .php");
}

bool is_sample_file(const char *name)
{
    return word_in(str_of(strrchr(name, '.')), ".example .sample .template .dist");
}

bool is_variables_file(const char *name)
{
    struct str ending = str_of(strrchr(name, '.'));
    return (str_is(ending, ".env") || str_starts(str_of(name), ".env.")) && !is_sample_file(name) &&
           !is_source_file(name);
}

void tree_sort(struct tree *tree)
{
    VEC_SORT(tree, by_path);
}

/* Written directly in canonical form: at each launch there may be 200,000 of these. */
struct str tree_manifest(struct arena *arena, const struct tree *tree)
{
    struct buf out = { .arena = arena };
    buf_putc(&out, '[');
    EACH(entry, *tree) {
        buf_puts(&out, entry == tree->at ? "{" : ",{");
        if (entry->link) {
            buf_puts(&out, "\"link\":");
            json_canonical_string(&out, str_of(entry->link));
        } else {
            buf_puts(&out, entry->executable ? "\"executable\":true" : "\"executable\":false");
        }
        buf_puts(&out, ",\"path\":");
        json_canonical_string(&out, str_of(entry->path));
        if (!entry->link)
            buf_printf(&out, ",\"sha256\":\"%s\",\"size\":%" PRId64, entry->sha256.hex,
                       entry->size);
        buf_putc(&out, '}');
    }
    buf_putc(&out, ']');
    return buf_str(&out);
}

struct digest tree_digest(const struct tree *tree)
{
    AUTO_ARENA struct arena scratch = { 0 };
    return digest_known(PROFILE_TREE, sha256_of(tree_manifest(&scratch, tree)));
}

int tree_read_manifest(struct arena *arena, struct str manifest, struct tree *out,
                       struct error *err)
{
    struct json *list;
    *out = (struct tree){ 0 };
    if (json_read(arena, manifest, NULL, &list, err) < 0)
        return -1;
    JSON_EACH(value, list) {
        struct tree_entry entry = { .path = json_text(arena, json_get(value, "path")),
                                    .link = json_text(arena, json_get(value, "link")),
                                    .executable = json_is_true(json_get(value, "executable")) };
        if (!entry.path ||
            (!entry.link && (!json_integer(json_get(value, "size"), &entry.size) ||
                             !hash_parse(json_string(json_get(value, "sha256")), &entry.sha256))))
            return error_set(err, "an entry is neither a file nor a link");
        VEC_ADD(arena, out, entry);
    }
    return 0;
}

const struct tree_entry *tree_follow(struct arena *arena, const struct tree *tree, const char *path)
{
    for (int links = 0; tree->len && links < LINKS_MAX; links++) {
        struct tree_entry wanted = { .path = path_tidy(arena, path) + 1 };
        const struct tree_entry *found =
            bsearch(&wanted, tree->at, tree->len, sizeof(wanted), by_path);
        if (!found || !found->link)
            return found;
        path = path_join(arena, path_parent(arena, found->path), found->link);
    }
    return NULL;
}

static bool entries_equal(const struct tree_entry *a, const struct tree_entry *b)
{
    if (a->link || b->link)
        return a->link && b->link && strcmp(a->link, b->link) == 0;
    return a->executable == b->executable && hash_equal(&a->sha256, &b->sha256);
}

tree_differences tree_compare(struct arena *arena, const struct tree *before,
                              const struct tree *after)
{
    tree_differences found = { 0 };
    for (size_t i = 0, j = 0; i < before->len || j < after->len;) {
        int order = i == before->len ? 1 : -1;
        if (i < before->len && j < after->len)
            order = by_path(&before->at[i], &after->at[j]);
        struct tree_difference d = { order <= 0 ? &before->at[i++] : NULL,
                                     order >= 0 ? &after->at[j++] : NULL };
        if (order != 0 || !entries_equal(d.before, d.after))
            VEC_ADD(arena, &found, d);
    }
    return found;
}

const char *tree_differences_text(struct arena *arena, const tree_differences *differences)
{
    struct strv parts = { 0 };
    for (size_t i = 0; i < LESSER(differences->len, NAMED_MAX); i++) {
        const struct tree_difference *d = &differences->at[i];
        const struct tree_entry *entry = d->after ? d->after : d->before;
        const char *what = d->after ? "is new" : "is gone";
        if (d->before && d->after) {
            bool same_bytes = !d->after->link && hash_equal(&d->before->sha256, &d->after->sha256);
            what = same_bytes ? "has another mode" : "has changed";
        }
        if (entry)
            strv_add(arena, &parts, str_format(arena, "%.200s %s", entry->path, what));
    }
    if (differences->len > NAMED_MAX)
        strv_add(arena, &parts, str_format(arena, "and %zu more", differences->len - NAMED_MAX));
    return strv_join(arena, &parts, ", ");
}
