/* The grants that `add` proposes: those of the package's recipe, and the paths in the command. */
#include "trusted/source/recipes.h"

#include <sys/stat.h>

#include "base/file.h"
#include "base/path.h"
#include "base/url/url.h"
#include "core/secret/placeholder.h"
#include "core/secret/secret.h"
#include "core/source/recipe.h"
#include "trusted/policy/policy.h"
#include "trusted/sandbox/view.h"
#include "trusted/source/recipes_json.h"
#include "trusted/source/shown.h"
#include "trusted/state/subject_data.h"

#define KUBECONFIG_MAX (4 * MIB)
#define DATA_MAX (256 * MIB)

struct proposing {
    struct arena *arena;
    const struct subject *subject;
    const struct recipe *recipe;
    struct pin *pin;
    bool has_paths; /* the pin had a file or folder before the recipe gave it any */
};

/* The user's own recipes come first, then those of their policy and the system's, then ours. */
static int read_all(struct arena *arena, const struct places *places, recipe_list *out,
                    struct error *err)
{
    const char *own = path_join(arena, path_parent(arena, places->user_pins), "recipes.json");
    struct policy policy;
    struct json *document;
    struct error ignored; /* the review reports a policy that cannot be read */
    if (file_exists(own)) {
        if (json_read_file(arena, own, &document, err) < 0)
            return error_prefix(err, "your recipes cannot be used");
        if (recipes_read_document(arena, document, out, err) < 0)
            return error_prefix(err, "%s", own);
    }
    if (policy_read(arena, places, &policy, &ignored) == 0)
        for (size_t i = POLICY_FILES; i-- > 0;)
            EACH(recipe, policy.files[i].recipes)
                VEC_ADD(arena, out, *recipe);
    if (json_read(arena, STR(RECIPES_JSON), NULL, &document, err) < 0)
        return -1;
    return recipes_read_document(arena, document, out, err);
}

/* The package's folder, if the command runs it from where npm has put it: in a project, or globally
 * and so as a root of its own. Otherwise NULL. */
static const char *installed_folder(struct arena *arena, const struct pin *pin, const char *package)
{
    const char *folder = str_format(arena, "/node_modules/%s", package);
    EACH(root, pin->code.roots)
        if (str_ends(str_of(root->path), folder))
            return root->path;
    for (size_t i = 0; i < LESSER(pin->source.command.len, (size_t)2); i++) {
        const char *script = pin->source.command.at[i];
        const char *at = strstr(script, str_format(arena, "%s/", folder));
        if (at)
            return str_format(arena, "%.*s%s", (int)(at - script), script, folder);
    }
    return NULL;
}

/* Sets `out` to NULL if the pin's package has no recipe. */
static int find_recipe(struct arena *arena, const struct subject *subject, const struct pin *pin,
                       const struct recipe **out, struct error *err)
{
    const char *named = source_package(arena, &pin->source);
    recipe_list recipes = { 0 };
    if (read_all(arena, subject->places, &recipes, err) < 0)
        return -1;
    EACH(recipe, recipes) {
        *out = recipe;
        if (named && recipe->registry == pin->source.kind && strcmp(named, recipe->package) == 0)
            return 0;
        if (!named && recipe->registry == SOURCE_NPM &&
            installed_folder(arena, pin, recipe->package))
            return 0;
    }
    *out = NULL;
    return 0;
}

/* Many servers take --user-data-dir and --userDataDir alike. */
static struct str flag_letters(struct arena *arena, struct str flag)
{
    struct buf letters = { .arena = arena };
    for (size_t i = 0; i < flag.len; i++)
        if (flag.ptr[i] != '-')
            buf_putc(&letters, ascii_lower(flag.ptr[i]));
    return buf_str(&letters);
}

/* What the user gave a flag or a granted variable: "" if that has no value here, NULL if unset. */
static const char *option(const struct proposing *p, const char *name)
{
    if (strcmp(name, RECIPE_ANY_PATH) == 0)
        return p->has_paths ? "" : NULL;
    if (name[0] != '-') {
        const struct grant *grant = grants_variable(&p->pin->grants, str_of(name));
        if (!grant)
            return grants_secret(&p->pin->grants, str_of(name)) ? "" : NULL;
        return str_of(grant->value ? grant->value : machine_variable(&p->subject->machine, name))
            .ptr;
    }
    const struct source *source = &p->pin->source;
    struct str wanted = flag_letters(p->arena, str_of(name));
    for (size_t i = source->runner.first_argument; i < source->command.len; i++) {
        const char *word = source->command.at[i];
        struct str flag = str_until(str_of(word), "=");
        if (word[0] == '-' && str_equal(flag_letters(p->arena, flag), wanted))
            return word[flag.len] ? word + flag.len + 1 : str_of(source->command.at[i + 1]).ptr;
    }
    return NULL;
}

static const char *first_option(const struct proposing *p, const struct strv *names)
{
    const char *value = NULL;
    for (size_t i = 0; !value && i < names->len; i++)
        value = option(p, names->at[i]);
    return value;
}

/* Where a portable path leads, or NULL if there is nothing. */
static const char *real_path(const struct proposing *p, const char *portable)
{
    const char *path;
    struct error ignored;
    if (portable_expand(p->arena, &p->subject->machine, portable, &path, &ignored) < 0 ||
        path_resolve(p->arena, path, &path, &ignored) < 0)
        return NULL;
    return path;
}

static int grant_read(const struct proposing *p, const char *real, struct error *err)
{
    if (view_is_system(real))
        return 0;
    return grants_add(p->arena, &p->pin->grants, GRANT_READ,
                      portable_path(p->arena, &p->subject->machine, real), err);
}

/* A snap cannot start in a sandbox. On Ubuntu, chromium-browser is a script that starts one. */
static bool is_a_snap(struct arena *arena, const char *path)
{
    struct str text;
    struct error ignored;
    return path_below(path, "/snap") || (file_read(arena, path, 16 * KIB, &text, &ignored) == 0 &&
                                         str_find(text, STR("/snap/bin/")));
}

static const char *on_path(struct arena *arena, const struct subject *subject,
                           const char *const *names)
{
    for (; *names; names++) {
        const char *path =
            path_which(arena, *names, str_of(machine_variable(&subject->machine, "PATH")).ptr);
        if (path && !is_a_snap(arena, path))
            return path;
    }
    return NULL;
}

/* The latest that `playwright install` has fetched. */
static const char *downloaded(struct arena *arena, const struct subject *subject)
{
    const char *cache = path_join(arena, subject->machine.home, ".cache/ms-playwright");
    const char *found = NULL;
    struct strv names;
    struct error ignored;
    if (dir_list(arena, cache, &names, &ignored) < 0)
        return NULL;
    EACH(name, names) {
        const char *in = path_join(arena, cache, *name);
        const char *folders = str_format(arena, "%s/chrome-linux64:%s/chrome-linux", in, in);
        const char *path = path_which(arena, "chrome", folders);
        found = path ? path : found;
    }
    return found;
}

/* NULL if there is none, or if `wanted` is not of Chromium's family. */
static const char *find_browser(struct arena *arena, const struct subject *subject,
                                const char *wanted)
{
    if (wanted && strcmp(wanted, "msedge") == 0)
        return on_path(arena, subject, WORDS("microsoft-edge"));
    if (wanted && !word_in(str_of(wanted), "chrome chromium"))
        return NULL;
    const char *chrome = on_path(arena, subject, WORDS("google-chrome", "google-chrome-stable"));
    const char *chromium = on_path(arena, subject, WORDS("chromium", "chromium-browser"));
    chromium = chromium ? chromium : downloaded(arena, subject);
    return !chrome || (chromium && str_is(str_of(wanted), "chromium")) ? chromium : chrome;
}

/* Lets the sandbox see the browser that the user chose, or else finds one and sets `found` to its
 * portable path. If there is none, the server's own error says how to get one. */
static int show_browser(const struct proposing *p, const char **found, struct error *err)
{
    const char *chosen = first_option(p, &p->recipe->browser_path);
    const char *name = first_option(p, &p->recipe->browser_name);
    const char *path = chosen ? chosen : find_browser(p->arena, p->subject, name);
    const char *real = path ? real_path(p, path) : NULL;
    if (!real)
        return 0;
    if (!chosen) {
        bool is_shown = view_is_system(path) && view_is_system(real);
        *found = portable_path(p->arena, &p->subject->machine, is_shown ? path : real);
    }
    /* A browser needs the files beside it. Its resources tell its own folder from a shared one. */
    const char *folder = path_parent(p->arena, real);
    return grant_read(p, file_exists(path_join(p->arena, folder, "icudtl.dat")) ? folder : real,
                      err);
}

/* Sets `out` to NULL if the ingredient is not to be proposed. */
static int choose_value(const struct proposing *p, const struct ingredient *ingredient,
                        const char **out, struct error *err)
{
    const char *value = ingredient->value;
    const char *mark = strstr(value, RECIPE_BROWSER);
    const struct requirement *own = p->pin->source.runner.requirements.at;
    const char *browser = NULL;
    *out = NULL;
    if (first_option(p, &ingredient->unless) ||
        !ingredient_suits(ingredient, own ? own->version : ""))
        return 0;
    if (mark && show_browser(p, &browser, err) < 0)
        return -1;
    if (!mark)
        *out = value;
    else if (browser)
        *out = str_format(p->arena, "%.*s%s%s", (int)(mark - value), value, browser,
                          mark + strlen(RECIPE_BROWSER));
    return 0;
}

/* A fixed variable is no reach. Frozen code is read-only even with no sandbox, so what goes to the
 * private home still must. */
static bool is_wanted(const struct proposing *p, enum grant_kind kind, const char *value,
                      bool reach)
{
    if (p->pin->settings.no_sandbox)
        return kind == GRANT_ENV && strstr(value, "${data}");
    return reach || (kind == GRANT_ENV && strchr(value, '='));
}

static int add_grant(const struct proposing *p, enum grant_kind kind,
                     const struct ingredient *ingredient, struct error *err)
{
    struct grants *grants = &p->pin->grants;
    const char *value;
    if (choose_value(p, ingredient, &value, err) < 0)
        return -1;
    if (!value || (kind == GRANT_ENV && grants_variable(grants, variable_name(value))))
        return 0;
    if (kind == GRANT_NET && grants->of[GRANT_SECRET].len && grants_cover(grants, kind, value))
        return 0;
    bool is_path = (kind == GRANT_READ || kind == GRANT_WRITE) && strcmp(value, CALLER_FOLDER) != 0;
    if (is_path && !real_path(p, value))
        return 0;
    return grants_add(p->arena, grants, kind, value, err);
}

/* A kubeconfig names clusters, and files of keys and certificates. Its lines are searched for those
 * and it is not parsed, so every cluster is proposed, and not only the current one. */
static int add_clusters(const struct proposing *p, const char *config, struct error *err)
{
    struct str text;
    struct error ignored;
    if (file_read(p->arena, config, KUBECONFIG_MAX, &text, &ignored) < 0)
        return 0;
    if (grant_read(p, config, err) < 0)
        return -1;
    for (struct str line, key; str_next(&text, '\n', &line);) {
        if (!str_next(&line, ':', &key))
            continue;
        key = str_trim(key);
        line = str_trim(line);
        line = str_until(str_from(line, str_starts(line, "\"") || str_starts(line, "'")), "\"'");
        const char *value = str_dup(p->arena, line);
        struct host_rule rule;
        if (str_is(key, "server")) {
            bool is_one_host = host_rule_parse(url_find_authority(line), &rule, &ignored) == 0 &&
                               (rule.form == HOST_NAME || rule.form == HOST_ADDRESS);
            if (is_one_host && grants_add(p->arena, &p->pin->grants, GRANT_NET,
                                          host_rule_text(p->arena, &rule), err) < 0)
                return -1;
        } else if (word_in(key, "certificate-authority client-certificate client-key tokenFile")) {
            const char *file =
                real_path(p, path_from(p->arena, path_parent(p->arena, config), value));
            if (file && file_is_regular(file) && grant_read(p, file, err) < 0)
                return -1;
        }
    }
    return 0;
}

static int add_kubeconfigs(const struct proposing *p, struct error *err)
{
    struct str rest = str_of(first_option(p, &p->recipe->kubeconfig));
    rest = rest.len ? rest : STR("~/.kube/config");
    for (struct str path; str_next(&rest, ':', &path);) {
        const char *config = real_path(p, str_dup(p->arena, path));
        if (config && add_clusters(p, config, err) < 0)
            return -1;
    }
    return 0;
}

/* A ~ is expanded only at the start of a word, so --flag=~/path becomes two words. */
static void add_argument(struct arena *arena, struct strv *words, const char *word)
{
    const char *split = strstr(word, "=~/");
    if (split)
        strv_add(arena, words, str_format(arena, "%.*s", (int)(split - word), word));
    strv_add(arena, words, split ? split + 1 : word);
}

static int add_arguments(const struct proposing *p, struct error *err)
{
    struct source *source = &p->pin->source;
    struct strv words = strv_copy(p->arena, &source->command);
    EACH(ingredient, p->recipe->arguments) {
        const char *value;
        if (choose_value(p, ingredient, &value, err) < 0)
            return -1;
        if (value && !strv_has(&source->command, value))
            add_argument(p->arena, &words, value);
    }
    source->added += words.len - source->command.len;
    source->command = words;
    return 0;
}

/* A server that gets a key in some other way, or sends it to a host of the user's own, would be
 * refused for that key or would send a placeholder. It is left its variable. */
static bool may_take_placeholder(const struct proposing *p, const struct strv *secret_names)
{
    struct strv names = pin_variables(p->arena, p->pin);
    struct error ignored;
    EACH(grant, p->pin->grants.of[GRANT_ENV]) {
        if (grant->value && strv_has(secret_names, grant->name))
            return false;
        strv_add(p->arena, &names, grant->name);
    }
    EACH(name, names) {
        struct str value = str_of(machine_variable(&p->subject->machine, *name));
        bool is_place = str_find(value, STR("://")) || str_ends(str_of(*name), "_HOST") ||
                        str_ends(str_of(*name), "_URL");
        if (!strv_has(secret_names, *name) && (is_place || secret_is_named(str_of(*name), value)))
            return false;
    }
    EACH(word, p->pin->source.command) {
        struct strv used = { 0 };
        portable_variables(p->arena, *word, &used);
        if (used.len || strstr(*word, "://"))
            return false;
    }
    EACH(name, *secret_names) {
        struct str value = str_of(machine_variable(&p->subject->machine, *name));
        if (value.len && placeholder_check(value, &ignored) < 0)
            return false;
    }
    return !p->pin->grants.of[GRANT_NET].len;
}

/* Before the other grants: a secret stands for the recipe's own variable and host. */
static int add_secrets(const struct proposing *p, struct error *err)
{
    struct strv names = { 0 };
    EACH(ingredient, p->recipe->grants[GRANT_SECRET]) {
        if (first_option(p, &ingredient->unless))
            return 0;
        EACH(other, ingredient->unless) /* which the recipe is about to pass through */
            if (machine_variable(&p->subject->machine, *other))
                return 0;
        strv_add(p->arena, &names, str_dup(p->arena, str_until(str_of(ingredient->value), "@")));
    }
    if (!may_take_placeholder(p, &names))
        return 0;
    EACH(ingredient, p->recipe->grants[GRANT_SECRET])
        if (add_grant(p, GRANT_SECRET, ingredient, err) < 0)
            return -1;
    return 0;
}

static int follow_recipe(const struct proposing *p, bool reach, struct error *err)
{
    const struct recipe *recipe = p->recipe;
    if (is_wanted(p, GRANT_SECRET, "", reach) && add_secrets(p, err) < 0)
        return -1;
    for (enum grant_kind kind = 0; kind < GRANT_KINDS; kind++)
        EACH(ingredient, recipe->grants[kind])
            if (kind != GRANT_SECRET && is_wanted(p, kind, ingredient->value, reach) &&
                add_grant(p, kind, ingredient, err) < 0)
                return -1;
    EACH(text, recipe->allowed_args)
        strv_add_once(p->arena, &p->pin->settings.allowed_args, *text);
    strv_sort(&p->pin->settings.allowed_args);
    /* Outside a sandbox of ours, a browser must keep its own. */
    if (p->pin->settings.no_sandbox)
        return 0;
    if (add_arguments(p, err) < 0)
        return -1;
    return reach && recipe->kubeconfig.len ? add_kubeconfigs(p, err) : 0;
}

int recipes_propose(struct arena *arena, const struct subject *subject, bool reach, struct pin *pin,
                    struct error *err)
{
    struct proposing p = { arena, subject, .pin = pin };
    if (find_recipe(arena, subject, pin, &p.recipe, err) < 0)
        return -1;
    if (reach && !pin->settings.no_sandbox)
        shown_propose_paths(arena, subject, pin);
    p.has_paths = pin->grants.of[GRANT_READ].len || pin->grants.of[GRANT_WRITE].len;
    return p.recipe ? follow_recipe(&p, reach, err) : 0;
}

int recipes_add_read_only(struct arena *arena, const struct subject *subject, struct pin *pin,
                          struct error *err)
{
    const struct recipe *recipe = NULL;
    if (pin->source.command.len && find_recipe(arena, subject, pin, &recipe, err) < 0)
        return -1;
    if (!recipe || !recipe->read_only.len)
        return error_set(err, "no recipe says which of its requests only read; give each rule, as "
                              "in --request 'GET api.example.com/**'");
    EACH(rule, recipe->read_only)
        if (grants_add(arena, &pin->grants, GRANT_REQUEST, *rule, err) < 0)
            return -1;
    /* A host that is left without a rule would take any request. */
    EACH_GRANT(grant, pin->grants)
        if (grant->host && !grants_limit_host(&pin->grants, grant->host))
            return error_set(err,
                             "its recipe has no rule for %s; give each rule, or revoke that host",
                             host_rule_text(arena, grant->host));
    return 0;
}

bool recipes_offer_read_only(const struct subject *subject, const struct pin *pin)
{
    AUTO_ARENA struct arena scratch = { 0 };
    struct error ignored;
    return pin->grants.of[GRANT_SECRET].len && !pin->grants.of[GRANT_REQUEST].len &&
           recipes_add_read_only(&scratch, subject, pin_copy(&scratch, pin), &ignored) == 0;
}

/* Where the package has been run from without us: its installed folder, or each that npx made. */
static struct strv earlier_folders(const struct proposing *p)
{
    const struct machine *machine = &p->subject->machine;
    const char *installed = installed_folder(p->arena, p->pin, p->recipe->package);
    struct strv folders = { 0 };
    struct strv names = { 0 };
    struct error ignored;
    if (installed)
        strv_add(p->arena, &folders, installed);
    if (p->pin->source.kind != SOURCE_NPM)
        return folders;
    const char *cache = machine_variable(machine, "npm_config_cache");
    cache = cache ? cache : machine_variable(machine, "NPM_CONFIG_CACHE");
    cache = real_path(p, path_join(p->arena, cache ? cache : "~/.npm", "_npx"));
    if (cache && dir_list(p->arena, cache, &names, &ignored) == 0)
        EACH(name, names)
            strv_add(
                p->arena, &folders,
                str_format(p->arena, "%s/%s/node_modules/%s", cache, *name, p->recipe->package));
    return folders;
}

/* The one that was written last, or NULL. A link out of the package could lead to any file. */
static const char *earlier_file(const struct proposing *p, const struct ingredient *ingredient)
{
    struct strv folders = earlier_folders(p);
    const char *latest = NULL;
    time_t written = 0;
    EACH(portable, folders) {
        const char *folder = real_path(p, *portable);
        for (size_t i = 0; folder && i < ingredient->was.len; i++) {
            const char *file = real_path(p, path_join(p->arena, folder, ingredient->was.at[i]));
            struct stat st;
            if (file && path_below(file, folder) && stat(file, &st) == 0 &&
                (!latest || st.st_mtime > written)) {
                latest = file;
                written = st.st_mtime;
            }
        }
    }
    return latest;
}

int recipes_carry_data(struct arena *arena, const struct subject *subject, const struct pin *pin,
                       struct strv *copied, struct error *err)
{
    if (!pin->source.command.len)
        return 0;
    struct proposing p = { arena, subject, .pin = pin_copy(arena, pin) };
    if (find_recipe(arena, subject, pin, &p.recipe, err) < 0)
        return -1;
    if (!p.recipe)
        return 0;
    EACH(ingredient, p.recipe->grants[GRANT_ENV]) {
        const struct grant *grant = grants_variable(&pin->grants, variable_name(ingredient->value));
        const char *name;
        struct str data;
        if (!ingredient->was.len || !grant || strcmp(grant->text, ingredient->value) != 0 ||
            !ingredient_data_file(ingredient, &name))
            continue;
        const char *from = earlier_file(&p, ingredient);
        const char *to = path_join(arena, home_path(arena, subject), name);
        if (!from || file_exists(to))
            continue;
        if (file_read(arena, from, DATA_MAX, &data, err) < 0 ||
            places_make(subject->places, home_path(arena, subject), err) < 0 ||
            file_replace(to, data, 0600, err) < 0)
            return error_prefix(err, "its earlier data cannot be copied");
        strv_add(arena, copied, from);
    }
    return 0;
}
