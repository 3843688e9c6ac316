#include "confined/scan/scan.h"

#include "base/ascii.h"
#include "base/path.h"
#include "base/text.h"
#include "confined/scan/manifest.h"
#include "confined/scan/packages.h"
#include "confined/syntax/languages.h"

static const struct language {
    const char *name;
    const char *extensions;
    const char *interpreters;
    void (*scan)(const struct scanned_file *source); /* NULL if we cannot read it */
} languages[] = {
    { "Python", "py pyw", "python pypy uv uvx pipx", python_scan },
    { "JavaScript", "js mjs cjs jsx", "node nodejs zx", javascript_scan },
    { "TypeScript", "ts mts cts", "tsx ts-node deno bun", typescript_scan },
    { "TypeScript", "tsx", "", tsx_scan },
    { "shell", "sh bash zsh ksh command", "sh bash dash zsh ksh ash", shell_scan },
    { "PowerShell", "ps1 psm1", "pwsh", NULL },
    { "a batch file", "bat cmd vbs", "", NULL },
    { "a notebook", "ipynb rmd", "", NULL },
    { "a makefile", "mk", "make", NULL },
    { "compiled code", "pyc pyo pyd pyz whl egg so dylib dll exe node wasm jar class", "", NULL },
    { "another language",
      "applescript awk c cc clj cpp cs csx cxx dart ex exs fish fs fsx go groovy hs java jl kt kts "
      "lua m nu php pl pm pyx r rb rs scala scpt svelte swift tcl vue zig",
      "", NULL },
};

/* ELF, Mach-O in its three forms, and WebAssembly. */
static const char magic_numbers[][4] = {
    { 0x7f, 'E', 'L', 'F' },
    { '\xcf', '\xfa', '\xed', '\xfe' },
    { '\xce', '\xfa', '\xed', '\xfe' },
    { '\xca', '\xfe', '\xba', '\xbe' },
    { 0, 'a', 's', 'm' },
};

/* With one of these a client loads the folder as a plugin, with hooks and servers of its own. */
static const char plugin_files[] = ".claude-plugin/plugin.json .codex-plugin/plugin.json "
                                   ".cursor-plugin/plugin.json gemini-extension.json "
                                   "hooks/hooks.json .mcp.json";

static const char markdown_manifests[] = "SKILL.md skill.md";

static const struct language *language_by_name(const char *path)
{
    struct str name = str_of(path_base(path));
    struct str extension = str_find(name, STR(".")) ? after_last(name, '.') : STR("");
    char lower[16];
    if (word_in(name, "Makefile makefile GNUmakefile"))
        extension = STR("mk");
    if (!extension.len || extension.len > sizeof(lower))
        return NULL;
    for (size_t i = 0; i < extension.len; i++)
        lower[i] = ascii_lower(extension.ptr[i]);
    for (size_t i = 0; i < COUNT_OF(languages); i++)
        if (word_in((struct str){ lower, extension.len }, languages[i].extensions))
            return &languages[i];
    return NULL;
}

static const struct language *language_by_first_line(struct str text)
{
    static const struct language unknown = { .name = "another language" };
    struct str line, word;
    /* Rust's attributes start with #! too. */
    if (!str_starts(text, "#!") || str_starts(text, "#![") || !str_next(&text, '\n', &line))
        return NULL;
    for (line = str_from(line, 2); str_next(&line, ' ', &word);) {
        word = after_last(str_trim(word), '/');
        while (word.len && str_only(str_from(word, word.len - 1), DIGITS "."))
            word.len--;
        for (size_t i = 0; word.len && i < COUNT_OF(languages); i++)
            if (word_in(word, languages[i].interpreters))
                return &languages[i];
    }
    return &unknown;
}

static bool is_native(struct str bytes)
{
    for (size_t i = 0; i < COUNT_OF(magic_numbers); i++)
        if (str_equal(str_head(bytes, 4), (struct str){ magic_numbers[i], 4 }))
            return true;
    return false;
}

/* A lone CR ends a line too, and with it a comment, in all but shell. */
static struct str with_line_feeds(struct arena *arena, struct str text)
{
    struct buf out = { .arena = arena };
    if (!str_find(text, STR("\r")))
        return text;
    for (size_t i = 0; i < text.len; i++)
        if (!str_starts(str_from(text, i), "\r\n"))
            buf_putc(&out, (char)(text.ptr[i] == '\r' ? '\n' : text.ptr[i]));
    return buf_str(&out);
}

static void scan_as(const struct scanned_file *source, const struct language *language)
{
    if (!language->scan) {
        source_see(source, CAPABILITY_UNSCANNED, 1, str_of(language->name));
        return;
    }
    language->scan(source);
    if (language->scan == python_scan && packages_apply(source->path))
        packages_read_script(source);
}

/* A script can be run by its name or by its first line, so where they disagree both count. */
static void scan_code(const struct scanned_file *source)
{
    const struct language *named = language_by_name(source->path);
    const struct language *first = language_by_first_line(source->text);
    if (named)
        scan_as(source, named);
    if (first && (!named || (first != named && first->scan == shell_scan)))
        scan_as(source, first);
}

static int scan_text(const struct scanned_file *source, struct error *err)
{
    struct str path = str_of(source->path), name = after_last(path, '/');
    if (str_is(path, "skill.toml"))
        return manifest_read_toml(source, err);
    if (word_in(path, markdown_manifests))
        return manifest_read_markdown(source, err);
    if (word_in(name, markdown_manifests))
        manifest_scan_nested(source);
    else if (word_in(path, plugin_files))
        source_see(source, CAPABILITY_AUTORUN, 1, STR("a plugin's manifest"));
    else if (str_is(name, "requirements.txt") && packages_apply(source->path))
        packages_read_requirements(source);
    else if (str_is(name, "package.json") && packages_apply(source->path))
        packages_read_package_json(source);
    scan_code(source);
    return 0;
}

static int use_order(const void *left, const void *right)
{
    const struct capability_use *a = left, *b = right;
    if (a->line != b->line)
        return a->line < b->line ? -1 : 1;
    if (a->capability != b->capability)
        return a->capability < b->capability ? -1 : 1;
    return strcmp(a->what, b->what);
}

bool scan_may_find(const struct scan_input *input)
{
    return scan_knows_name(input->path) || is_native(input->bytes) ||
           str_starts(text_skip_bom(input->bytes), "#!");
}

int scan_file(struct arena *arena, const struct scan_input *input, struct scan_result *out,
              struct error *err)
{
    size_t counts[CAPABILITIES] = { 0 };
    struct scanned_file source = { .arena = arena,
                                   .scan = out,
                                   .path = input->path,
                                   .text = text_skip_bom(input->bytes),
                                   .counts = counts };
    *out = (struct scan_result){ .name = "", .description = "" };
    if (is_native(input->bytes) && !scan_is_manifest(input->path)) {
        source_see(&source, CAPABILITY_UNSCANNED, 1, STR("compiled code"));
        return 0;
    }
    if (!scan_knows_name(input->path) && !language_by_first_line(source.text))
        return 0;
    if (input->partial && scan_is_manifest(input->path))
        return error_set(err, "%s is too large to read", input->path);
    if (input->partial) {
        source_see(&source, CAPABILITY_UNSCANNED, 1, STR("too large to read"));
        return 0;
    }
    source.text = with_line_feeds(arena, source.text);
    if (scan_text(&source, err) < 0)
        return error_set(err, "%s:%s", input->path, str_dup(arena, str_of(err->text)));
    VEC_SORT(&out->observed, use_order);
    return 0;
}

bool scan_is_manifest(const char *path)
{
    return strcmp(path, "skill.toml") == 0 || word_in(str_of(path), markdown_manifests);
}

bool scan_knows_name(const char *path)
{
    struct str name = str_of(path_base(path));
    return scan_is_manifest(path) || language_by_name(path) || word_in(name, markdown_manifests) ||
           word_in(name, "requirements.txt package.json") || word_in(str_of(path), plugin_files);
}

static void merge_list(struct arena *arena, struct strv *whole, const struct strv *part)
{
    EACH(item, *part)
        strv_add_once(arena, whole, *item);
    if (part->len)
        strv_sort(whole);
}

/* Clients show SKILL.md's words, and skill.toml is written for us: each has the last say there. */
static void merge_manifest(struct scan_result *whole, const struct scan_result *part, bool is_toml)
{
    if (!*whole->name)
        whole->name = part->name;
    if (!*whole->description)
        whole->description = part->description;
    if (part->entry && (is_toml || !whole->entry))
        whole->entry = part->entry;
    if (part->egress.len && (is_toml || !whole->egress.len))
        whole->egress = part->egress;
    if (part->declares && (is_toml || !whole->declares)) {
        whole->declares = true;
        whole->declared = part->declared;
    }
}

void scan_merge(struct arena *arena, struct scan_result *whole, const char *path,
                const struct scan_result *part)
{
    if (scan_is_manifest(path))
        merge_manifest(whole, part, strcmp(path, "skill.toml") == 0);
    EACH(use, part->observed)
        VEC_ADD(arena, &whole->observed,
                { use->capability, path, use->line, use->what, use->is_incidental });
    merge_list(arena, &whole->python_packages, &part->python_packages);
    merge_list(arena, &whole->node_packages, &part->node_packages);
}
