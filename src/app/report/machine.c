#include "app/report/machine.h"

#include "app/check/holdings.h"
#include "app/report/check.h"
#include "app/report/terminal.h"
#include "base/text.h"

#define NOT_LOOKED_AT                                                                              \
    "other users; projects known only to Zed or OpenCode, or to no client; servers in an "         \
    "administrator's files, an account, an editor's extensions or a client's flags; hooks and "    \
    "variables; and what servers offer now"

static const struct sarif_rule rules[MACHINE_RULES] = {
    [MACHINE_REVOKED] = { "revoked", "A client is set up with a revoked release",
                          "Move the pin to another release, or remove it." },
    [MACHINE_FORBIDDEN] = { "forbidden", "A client is set up with a pin that the policy forbids",
                            "Narrow the pin, or remove it." },
    [MACHINE_UNGUARDED] = { "unguarded", "A client can use something without the gate",
                            "Put the gate in front of it, or take it out of the client." },
    [MACHINE_CHECKED_ONLY] = { "checked-only",
                               "Nothing would stop a client from loading a changed skill",
                               "Install the hook, or serve the skill through the gate." },
};

static const struct sarif_rule unread = { "unread",
                                          "Something could not be read, and has no verdict",
                                          "Mend it, and check again." };

static const char *level_of(enum machine_rule rule)
{
    return rule == MACHINE_CHECKED_ONLY ? "warning" : "error";
}

static const char *message_of(struct arena *arena, const struct places *places,
                              const struct machine_finding *f)
{
    const char *where =
        f->project ? str_format(arena, " in %s", path_from_home(arena, places, f->project)) : "";
    return str_format(arena, "the %s %s, for %s%s: %s", f->kind, f->name, f->client->title, where,
                      f->why);
}

static void print_text(struct arena *arena, const struct places *places,
                       const struct machine_check *check)
{
    size_t warnings = check->findings.len - check->errors;
    for (enum machine_rule rule = 0; rule < MACHINE_RULES; rule++)
        EACH(f, check->findings)
            if (f->rule == rule)
                printf("%s: %s: %s [%s]\n",
                       text_escaped(arena, str_of(path_from_home(arena, places, f->path))),
                       level_of(rule), message_shown(arena, message_of(arena, places, f)),
                       rules[rule].id);
    EACH(why, check->unread)
        printf("Not read, so there is no verdict on it: %s\n", text_escaped(arena, str_of(*why)));
    printf("Looked at %zu config%s, with skills and plugins, in the home of %s on %s and in %zu "
           "project%s: %zu error%s, %zu warning%s.\n",
           check->configs.len, plural(check->configs.len), text_escaped(arena, str_of(check->user)),
           text_escaped(arena, str_of(check->host)), check->projects.len,
           plural(check->projects.len), check->errors, plural(check->errors), warnings,
           plural(warnings));
    puts("Not looked at: " NOT_LOOKED_AT ".");
    EACH(f, check->findings) {
        if (f->rule != MACHINE_UNGUARDED)
            continue;
        puts(message_shown(arena,
                           "`pinlatch init`, run in each project, reviews what is unguarded."));
        break;
    }
}

static void write_json(struct json_writer *w, const struct machine_check *check)
{
    json_open(w, NULL, '{');
    json_put_text(w, "user", check->user);
    json_put_text(w, "host", check->host);
    json_open(w, "findings", '[');
    EACH(f, check->findings) {
        json_open(w, NULL, '{');
        json_put_text(w, "rule", rules[f->rule].id);
        json_put_text(w, "level", level_of(f->rule));
        json_put_text(w, "name", f->name);
        json_put_text(w, "kind", f->kind);
        json_put_text(w, "client", f->client->name);
        json_put_text(w, "path", f->path);
        json_put_text(w, "project", f->project);
        json_put_text(w, "message", f->why);
        json_close(w, '}');
    }
    json_close(w, ']');
    json_put_list(w, "unread", &check->unread);
    json_put_list(w, "projects", &check->projects);
    json_put_list(w, "configs", &check->configs);
    json_put_text(w, "not_looked_at", NOT_LOOKED_AT);
    json_close(w, '}');
}

void machine_print(struct arena *arena, const struct places *places,
                   const struct machine_check *check, enum format format)
{
    struct json_writer w = json_indented(arena);
    sarif_results results = { 0 };
    if (format == FORMAT_TEXT) {
        print_text(arena, places, check);
        return;
    }
    if (format == FORMAT_JSON) {
        write_json(&w, check);
        print_json(&w);
        return;
    }
    EACH(f, check->findings)
        VEC_ADD(arena, &results,
                { rules[f->rule], level_of(f->rule), message_of(arena, places, f), f->path, 0 });
    EACH(why, check->unread)
        VEC_ADD(arena, &results, { unread, "error", *why, places->state, 0 });
    sarif_write(&w, &results, places->home);
    print_json(&w);
}
