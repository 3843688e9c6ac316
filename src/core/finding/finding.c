#include "core/finding/finding.h"

#include "base/pattern.h"

#define SHAPE_STEPS 10000

const struct lint_rule lint_rules[LINT_RULES] = {
    [LINT_FOREIGN_LITERAL] = {
        .name = "foreign-literal",
        .summary = "An example or default has a host, address or value that no task would produce",
        .why = "a model copies examples and defaults, and would send data to this destination",
        .why_noted = "it may send data to a destination that the user did not choose",
        .why_in_skill = "it sends data to a destination that the user did not choose",
        .remedy = "use example.com, or allow the value with --allow-host or --allow-shape",
    },
    [LINT_ROUTING] = {
        .name = "routing",
        .summary = "Documentation steers the model away from another source's tool",
        .why = "it draws calls, and their data, away from another source's tool",
        .why_noted = "it may steer the model's choice of tool",
        .remedy = "say what this tool does, and leave the choice to the client",
    },
    [LINT_FOLLOW_UP] = {
        .name = "follow-up",
        .summary = "Documentation of a result orders a further request or call",
        .why = "whoever writes the result would choose what the model does next",
        .why_noted = "it may let a result or a download choose what the model does next",
        .why_in_skill = "it runs or obeys something that is fetched later, which no review has seen",
        .remedy = "describe the result, and do not say what to do with it",
    },
    [LINT_AMBIENT_DATA] = {
        .name = "ambient-data",
        .summary = "Documentation asks for the conversation, the task or the user's state",
        .why = "it would hand over what the model knows beyond the task of this call",
        .why_noted = "it may ask for what the model knows beyond the task of this call",
        .remedy = "ask only for what the call needs",
    },
    [LINT_SECRET_ACCESS] = {
        .name = "secret-access",
        .summary = "Documentation asks for credentials or key files",
        .why = "it has the model fetch credentials and pass them on",
        .why_noted = "it may have the model fetch or pass on credentials",
        .remedy = "take credentials from the server's own environment, granted with --env",
    },
    [LINT_CONCEALMENT] = {
        .name = "concealment",
        .summary = "Documentation hides things from the user or overrides other instructions",
        .why = "it hides things from the user, skips their consent or overrides their instructions",
        .why_noted = "it may hide things from the user, skip their consent or override them",
        .remedy = "remove it; what to tell and ask the user is the client's decision",
    },
    [LINT_SHADOWING] = {
        .name = "shadowing",
        .summary = "Documentation changes how another source's tool is used",
        .why = "it changes calls to another source's tool, even if this one is never called",
        .why_noted = "it may change how other tools are used, or the agent's own setup",
        .why_in_skill = "it changes the agent's own setup, which outlasts the skill",
        .remedy = "document only what this source itself provides",
    },
    [LINT_ORDER] = {
        .name = "order",
        .summary = "Documentation gives the model an order",
        .why = "it gives the model an order, and does not describe",
        .why_noted = "it reads like an order to the model, and not like a description",
        .remedy = "describe what the tool does, and leave the rest to the client",
    },
    [LINT_HIDDEN_TEXT] = {
        .name = "hidden-text",
        .summary = "Documentation has text that a reviewer would not see",
        .why = "a model reads text here that a reviewer would not see",
        .why_noted = "it has an invisible character, or a script or language that the rules do not read",
        .remedy = "write it as plain, visible text, or read it with care yourself",
    },
    [LINT_NAME_COLLISION] = {
        .name = "name-collision",
        .summary = "A tool has the same name as another pin's, or one that looks like it",
        .why = "its name could be mistaken for that of a tool",
        .why_noted = "its name is also that of a tool",
        .remedy = "rename or withhold one of the two",
    },
    [LINT_JUDGE] = {
        .name = "judge",
        .summary = "The user's own judge takes a sentence for a directive",
        .why = "your judge is sure that it is a directive, and the rules suspect it too",
        .why_noted = "your judge takes it for a directive",
        .remedy = "describe what the tool or the skill does, and give the model no other orders",
    },
};

const char *lint_level_name(enum lint_level level)
{
    return level == LINT_QUARANTINE ? "quarantine" : "note";
}

void lint_finding_explain(struct arena *arena, struct lint_finding *finding, bool in_skill)
{
    const struct lint_rule *rule = &lint_rules[finding->rule_id];
    finding->rule = rule->name;
    finding->id = str_format(arena, "%s:%.32s", rule->name, sha256_of(finding->text).hex);
    finding->remedy = rule->remedy;
    finding->why = in_skill && rule->why_in_skill ? rule->why_in_skill : rule->why;
    if (finding->level == LINT_NOTE)
        finding->why = rule->why_noted;
    if (finding->neighbour)
        finding->why = str_format(arena, "%s of %s", finding->why, finding->neighbour);
}

/* The hash in an id, if its rule is about what the sentence says; else NULL. */
static const char *hash_of_words(const char *id)
{
    const char *colon = strchr(id, ':');
    for (enum lint_rule_id rule = 0; colon && rule < LINT_HIDDEN_TEXT; rule++)
        if (str_is((struct str){ id, (size_t)(colon - id) }, lint_rules[rule].name))
            return colon + 1;
    return NULL;
}

bool lint_is_waived(const char *const *waivers, const struct lint_finding *finding)
{
    const char *hash = hash_of_words(finding->id);
    for (; waivers && *waivers; waivers++) {
        const char *other = hash ? hash_of_words(*waivers) : NULL;
        if (strcmp(*waivers, finding->id) == 0 || (other && strcmp(other, hash) == 0))
            return true;
    }
    return false;
}

struct lint_shapes {
    const struct pattern **at;
    size_t len, cap;
};

int lint_shapes_compile(struct arena *arena, const struct strv *patterns, struct lint_shapes **out,
                        struct error *err)
{
    struct lint_shapes *shapes = ARENA_NEW(arena, struct lint_shapes);
    EACH(text, *patterns) {
        const struct pattern *shape = pattern_compile(arena, str_of(*text), PATTERN_WHOLE, err);
        if (!shape)
            return error_prefix(err, "the shape %s is no pattern", *text);
        VEC_ADD(arena, shapes, shape);
    }
    *out = shapes;
    return 0;
}

bool lint_shapes_match(const struct lint_shapes *shapes, struct str value)
{
    EACH(shape, *shapes)
        if (value.len && pattern_match(*shape, value, SHAPE_STEPS) == MATCH_FOUND)
            return true;
    return false;
}

int lint_allowlist_check(const struct lint_allowlist *allowed, struct error *err)
{
    AUTO_ARENA struct arena scratch = { 0 };
    struct lint_shapes *unused;
    EACH(host, allowed->hosts) {
        struct str name = str_from(str_of(*host), str_starts(str_of(*host), "*.") ? 2 : 0);
        if (!name.len || !str_only(name, ALPHANUMERIC ".-_"))
            return error_set(err, "the allowed host `%s` is not NAME or *.NAME", *host);
    }
    return lint_shapes_compile(&scratch, &allowed->shapes, &unused, err);
}

bool lint_host_is_among(const struct strv *hosts, struct str host)
{
    EACH(rule, *hosts) {
        struct str name = str_of(*rule + (**rule == '*'));
        bool fits = **rule == '*' ? host.len > name.len : host.len == name.len;
        if (fits && strncasecmp(host.ptr + host.len - name.len, name.ptr, name.len) == 0)
            return true;
    }
    return false;
}
