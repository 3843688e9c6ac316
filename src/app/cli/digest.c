#include <stdio.h>

#include "app/cli/cli.h"
#include "base/file.h"
#include "base/text.h"
#include "core/interop/digest_set.h"

/* A file, or the pin of that name. */
struct operand {
    const char *path;
    struct json *document;
    struct pin *pin; /* NULL if it is none */
};

static int read_operand(struct invocation *in, const char *word, struct operand *out,
                        struct error *err)
{
    struct subject subject;
    struct str text;
    *out = (struct operand){ .path = word };
    if ((!file_exists(word) || file_is_dir(word)) &&
        subject_find(in->arena, &in->places, word, &subject, err) == 0)
        out->path = subject.pin_path;
    if (strcmp(word, "-") != 0
            ? json_read_file(in->arena, out->path, &out->document, err) < 0
            : fd_read_all(in->arena, 0, "stdin", in->limits.buffers, &text, err) < 0 ||
                  json_read(in->arena, text_skip_bom(text), NULL, &out->document, err) < 0)
        return -1;
    if (json_get(out->document, "format") && json_get(out->document, "grants") &&
        pin_read(in->arena, out->document, &out->pin, err) < 0)
        return error_prefix(err, "cannot use the pin %s", out->path);
    return 0;
}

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
    const char *profile = flag_value(in, FLAG_PROFILE);
    struct json_writer w = json_indented(in->arena);
    struct digest_set set;
    struct operand operand;
    struct digest like;
    if (profile_choose(profile ? profile : profile_name(PROFILE_DEFINITION),
                       flag_value(in, FLAG_REVISION), &like, err) < 0 ||
        read_operand(in, in->operands.at[0], &operand, err) < 0)
        return -1;
    if (operand.pin)
        set = digest_set_of_pin(in->arena, &like, operand.pin, false);
    else if (digest_set_of_listing(in->arena, &like, operand.document, &set, err) < 0)
        return error_prefix(err, "%s", operand.path);
    if (wants_text(in)) {
        print_digest(in->arena, &set.digests.set,
                     str_of(str_format(in->arena, "(all, under %s)", profile_name(like.profile))));
        EACH(tool, set.digests.tools)
            print_digest(in->arena, &tool->digest, tool->name);
    } else {
        digest_set_write(&w, &set);
        print_json(&w);
    }
    return set.digests.set.state == DIGEST_KNOWN ? STATUS_CLEAN : STATUS_ERROR;
}

static int judge(struct invocation *in, struct digest_result *out, struct error *err)
{
    const struct digest ours = { .profile = PROFILE_DEFINITION };
    struct operand sides[2];
    struct digest_set statements[2];
    for (size_t i = 0; i < 2; i++) {
        if (read_operand(in, in->operands.at[i], &sides[i], err) < 0)
            return -1;
        if (sides[i].pin)
            statements[i] = digest_set_of_pin(in->arena, &ours, sides[i].pin, true);
        else if (digest_set_read(in->arena, sides[i].document, &statements[i], err) < 0)
            return error_prefix(err, "%s", sides[i].path);
    }
    size_t pinned = sides[1].pin != NULL;
    *out = !sides[0].pin == !sides[1].pin
               ? digest_sets_compare(in->arena, &statements[0], &statements[1])
               : digest_set_compare_pin(in->arena, &statements[!pinned], sides[pinned].pin);
    return 0;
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
    if (judge(in, &result, err) < 0)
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
