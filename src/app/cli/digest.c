#include "app/check/digests.h"
#include "app/cli/cli.h"
#include "base/text.h"

static void print_digest(struct arena *arena, const struct digest *digest, struct str name)
{
    const char *missing = digest->state == DIGEST_NOT_OBSERVED ? "not_observed" : "not_digestible";
    printf("%-64s  %s\n",
           digest->state == DIGEST_KNOWN
               ? digest->value.hex
               : str_format(arena, "%s %s", missing, digest->code ? digest->code : ""),
           text_escaped(arena, name));
}

/* These two print a document for other programs, unless they are asked for text. */
static bool wants_text(const struct invocation *in)
{
    return flag_value(in, FLAG_FORMAT) && in->format == FORMAT_TEXT;
}

static int run_digest(struct invocation *in, struct error *err)
{
    struct digest_request request = { &in->places, in->limits, in->operands,
                                      flag_value(in, FLAG_PROFILE), flag_value(in, FLAG_REVISION) };
    struct json_writer w = json_indented(in->arena);
    struct digest_set set;
    if (digests_compute(in->arena, &request, &set, err) < 0)
        return -1;
    if (wants_text(in)) {
        print_digest(in->arena, &set.digests.set,
                     str_of(str_format(in->arena, "(all, under %s)",
                                       profile_name(set.digests.set.profile))));
        EACH(tool, set.digests.tools)
            print_digest(in->arena, &tool->digest, tool->name);
    } else {
        digest_set_write(&w, &set);
        print_json(&w);
    }
    return set.digests.set.state == DIGEST_KNOWN ? STATUS_CLEAN : STATUS_ERROR;
}

static int run_compare(struct invocation *in, struct error *err)
{
    static const struct {
        const char *name;
        enum status status;
    } outcomes[] = { [COMPARISON_GAP] = { "gap", STATUS_ERROR },
                     [COMPARISON_MATCH] = { "match", STATUS_CLEAN },
                     [COMPARISON_CONTRADICTED] = { "contradicted", STATUS_FINDING } };
    struct json_writer w = json_compact(in->arena);
    struct digest_result result;
    struct digest_request request = { &in->places, in->limits, .operands = in->operands };
    if (digests_compare(in->arena, &request, &result, err) < 0)
        return -1;
    json_open(&w, NULL, '{');
    json_put_text(&w, "status", outcomes[result.status].name);
    if (result.rule)
        json_put_text(&w, "rule", result.rule);
    json_put_text(&w, "reason", result.reason);
    json_close(&w, '}');
    if (wants_text(in))
        printf("%s%s%s: %s\n", outcomes[result.status].name, result.rule ? " " : "",
               result.rule ? result.rule : "", text_escaped(in->arena, str_of(result.reason)));
    else
        print_json(&w);
    return (int)outcomes[result.status].status;
}

const struct command digest_command = {
    .name = "digest",
    .usage = "FILE [--profile PROFILE] [--revision REVISION]",
    .summary = "digest a saved listing or a pin, as other programs do",
    .description =
        "Reads a manifest, an array of them, a tools/list result or response, or a pin, and\n"
        "prints its digests as JSON. The profiles are pinlatch/1 (the default), mtl/1,\n"
        "mcp-tool-set-digest/1, agentavow.mcp-tool-definition.v1 and gustoms/1.\n"
        "Exits 2 if the set has no digest.",
    .example = "pinlatch digest tools.json --profile mtl/1",
    .least = 1,
    .most = 1,
    .flags = FLAGS(FLAG_PROFILE, FLAG_REVISION, FLAG_FORMAT),
    .run = run_digest,
};

const struct command compare_command = {
    .name = "compare",
    .usage = "A B",
    .summary = "compare two digests, or a digest and a pin",
    .description =
        "Each is what `digest` prints, a pin file, or a pin's name. Exits 0 for a match and 1 if\n"
        "they contradict each other. Exits 2 for a gap: other profiles, a missing digest, or\n"
        "a difference under other conditions of capture.",
    .example = "pinlatch compare notes published.json",
    .least = 2,
    .most = 2,
    .flags = FLAGS(FLAG_FORMAT),
    .run = run_compare,
};
