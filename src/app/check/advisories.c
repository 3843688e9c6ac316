#include "app/check/advisories.h"

#include <stdlib.h>

#include "app/report/bom.h"
#include "base/file.h"
#include "base/hashmap.h"
#include "base/path.h"
#include "trusted/policy/branch.h"
#include "trusted/state/store.h"

#define SCANNER "osv-scanner"
#define SCANNER_FOUND_SOME 1 /* its exit status */

/* The scanner is run once for each of these. If it finds an advisory in one ecosystem, its exit
 * status no longer tells that it had no database for another. */
static const struct {
    const char *name; /* as OSV spells it; NULL if a bill of materials gets no answer for it */
    enum source_kind registry;
    const char *why_not;
} ecosystems[PACKAGE_KINDS] = {
    [PACKAGE_NPM] = { "npm", SOURCE_NPM, NULL },
    [PACKAGE_PYPI] = { "PyPI", SOURCE_PYPI, NULL },
    [PACKAGE_GIT] = { .why_not = "a repository's own code cannot be looked up" },
    [PACKAGE_IMAGE] = { .why_not = "what is inside an image is not looked up" },
};

struct auditing {
    struct arena *arena;
    const struct holdings *holdings;
    const char *scanner, *folder;
    bool is_offline;
    struct package_audit *out;
    bool was_asked[PACKAGE_KINDS];
    const char *failures[PACKAGE_KINDS]; /* why the scanner gave no answer, or NULL */
    json_list answers;                   /* the scanner's, one for each release */
    struct hashmap places;               /* in `answers`, from 1, by package_text() */
};

/* Returns how many advisories the answers have. */
static size_t keep_answers(struct auditing *a, enum package_kind kind, const struct json *report)
{
    size_t advisories = 0;
    JSON_EACH(result, json_get(report, "results")) {
        JSON_EACH(answer, json_get(result, "packages")) {
            const struct json *about = json_get(answer, "package");
            const char *name = str_dup(a->arena, json_string(json_get(about, "name")));
            struct package package = {
                .kind = kind,
                .name = requirement_package(a->arena, ecosystems[kind].registry, name),
                .version = str_dup(a->arena, json_string(json_get(about, "version"))),
            };
            if (!str_is(json_string(json_get(about, "ecosystem")), ecosystems[kind].name))
                continue;
            size_t *place = hashmap_at(&a->places, str_of(package_text(a->arena, &package)));
            size_t count = json_count(json_get(answer, "vulnerabilities"));
            advisories += count;
            if (*place && !count)
                continue;
            VEC_ADD(a->arena, &a->answers, answer);
            *place = a->answers.len;
        }
    }
    return advisories;
}

static int ask_scanner(struct auditing *a, enum package_kind kind, struct error *err)
{
    AUTO_ARENA struct arena scratch = { 0 };
    struct json_writer bill = json_compact(&scratch);
    const char *path = path_join(&scratch, a->folder, "pins.cdx.json"); /* it goes by the ending */
    int status = 0;
    const struct tool_call call = {
        .argv = WORDS(a->scanner, "scan", "source", "--format", "json", "--all-packages",
                      "--verbosity", "error", "-L", path, a->is_offline ? "--offline" : NULL),
        .status = &status,
    };
    struct str output;
    struct json *report;
    bom_write(&bill, a->holdings, kind);
    if (file_replace(path, json_line(&bill), 0600, err) < 0 ||
        tool_run(a->arena, &call, &output, err) < 0 || status > SCANNER_FOUND_SOME)
        return -1;
    if (json_read(a->arena, output, NULL, &report, err) < 0)
        return error_prefix(err, "cannot read what " SCANNER " printed");
    if (!keep_answers(a, kind, report) && status == SCANNER_FOUND_SOME)
        return error_set(err, SCANNER " exited with status 1, and named no advisory");
    return 0;
}

/* Returns why the package was not looked up, or NULL with the scanner's answer in `out`. */
static const char *look_up(struct auditing *a, const struct package *package, const char *text,
                           const struct json **out)
{
    enum package_kind kind = package->kind;
    struct error why;
    if (package->is_built || !ecosystems[kind].name)
        return ecosystems[package->is_built ? PACKAGE_GIT : kind].why_not;
    if (!a->was_asked[kind] && ask_scanner(a, kind, &why) < 0)
        a->failures[kind] = str_dup(a->arena, str_of(why.text));
    a->was_asked[kind] = true;
    if (a->failures[kind])
        return a->failures[kind];
    size_t place = a->answers.at ? hashmap_get(&a->places, str_of(text)) : 0;
    *out = place ? a->answers.at[place - 1] : NULL;
    return place ? NULL : SCANNER " skipped these";
}

static struct audit_gap *gap_of(struct auditing *a, const struct holding *holding, const char *why)
{
    struct package_audit *audit = a->out;
    for (size_t i = audit->gaps.len; i-- > 0 && audit->gaps.at[i].holding == holding;)
        if (strcmp(audit->gaps.at[i].why, why) == 0)
            return &audit->gaps.at[i];
    VEC_ADD(a->arena, &audit->gaps, { holding, why, .packages.len = 0 });
    return &audit->gaps.at[audit->gaps.len - 1];
}

static void add_advisory(struct auditing *a, const struct holding *holding, const char *package,
                         const struct json *record)
{
    struct advisory advisory = { holding, package,
                                 str_dup(a->arena, json_string(json_get(record, "id"))),
                                 .summary =
                                     str_dup(a->arena, json_string(json_get(record, "summary"))) };
    advisory.is_malicious = str_starts(str_of(advisory.id), "MAL-");
    JSON_EACH(alias, json_get(record, "aliases")) {
        strv_add(a->arena, &advisory.aliases, str_dup(a->arena, json_string(alias)));
        advisory.is_malicious |= str_starts(json_string(alias), "MAL-");
    }
    VEC_ADD(a->arena, &a->out->advisories, advisory);
}

/* Reports a subject that has no package to look up, and each such server of a plugin. */
static void add_empty_gaps(struct auditing *a, const struct holding *holding, size_t packages)
{
    const struct pin *pin = holding->pin;
    if (!packages) {
        gap_of(a, holding,
               pin_is_remote(pin) ? "it is a remote server, whose code is not known"
                                  : "its pin has no package to look up");
        return;
    }
    EACH(server, pin->plugin.servers)
        if (!pin_packages(a->arena, *server).len)
            gap_of(
                a, holding,
                str_format(a->arena, "its server %s has no package to look up", (*server)->name));
}

/* `counted` has the releases that were looked up for earlier subjects. */
static void audit_holding(struct auditing *a, const struct holding *holding,
                          struct hashmap *counted)
{
    if (!holding->pin) {
        gap_of(a, holding, holding->error);
        return;
    }
    package_list packages = pin_packages(a->arena, holding->pin);
    struct hashmap seen = { .arena = a->arena };
    add_empty_gaps(a, holding, packages.len);
    EACH(package, packages) {
        const char *text = package_text(a->arena, package);
        const struct json *answer = NULL;
        if ((*hashmap_at(&seen, str_of(text)))++)
            continue;
        const char *why_not = look_up(a, package, text, &answer);
        if (why_not)
            strv_add(a->arena, &gap_of(a, holding, why_not)->packages, text);
        else if (!(*hashmap_at(counted, str_of(text)))++)
            a->out->looked_up++;
        JSON_EACH(record, json_get(answer, "vulnerabilities"))
            add_advisory(a, holding, text, record);
    }
}

static int worst_first(const void *a, const void *b)
{
    const struct advisory *x = a;
    const struct advisory *y = b;
    if (x->is_malicious != y->is_malicious)
        return y->is_malicious - x->is_malicious;
    if (x->holding != y->holding)
        return x->holding < y->holding ? -1 : 1;
    int order = strcmp(x->package, y->package);
    return order ? order : strcmp(x->id, y->id);
}

int audit_run(struct arena *arena, const struct places *places, const struct holdings *holdings,
              bool is_offline, struct package_audit *out, struct error *err)
{
    AUTO_WORKPLACE struct workplace workplace = WORKPLACE_NONE;
    struct auditing a = { arena,
                          holdings,
                          path_which(arena, SCANNER, str_of(getenv("PATH")).ptr),
                          .is_offline = is_offline,
                          .out = out,
                          .places.arena = arena };
    struct hashmap counted = { .arena = arena };
    *out = (struct package_audit){ .subjects = holdings->all.len };
    if (!a.scanner) {
        error_set(err, SCANNER " is not installed, so nothing was looked up");
        return error_advise(err, "put version 2 or later on the PATH, or give another scanner the "
                                 "output of `pinlatch list --format cyclonedx`");
    }
    if (workplace_make(arena, places, &workplace, err) < 0)
        return -1;
    a.folder = workplace.path;
    EACH(holding, holdings->all)
        audit_holding(&a, holding, &counted);
    VEC_SORT(&out->advisories, worst_first);
    if (out->advisories.len)
        return STATUS_FINDING;
    return out->gaps.len || !out->subjects ? STATUS_ERROR : STATUS_CLEAN;
}
