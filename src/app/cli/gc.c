#include "app/cli/cli.h"
#include "trusted/state/collect.h"

static int run_gc(struct invocation *in, struct error *err)
{
    bool dry_run = flag_value(in, FLAG_DRY_RUN);
    struct store_usage before;
    if (store_measure(&in->places, &before, err) < 0)
        return -1;
    struct store_usage after = { .trees = before.trees - before.unused_trees,
                                 .bytes = before.bytes - before.unused_bytes };
    if (!dry_run && (store_free(&in->places, &in->limits, err) < 0 ||
                     store_measure(&in->places, &after, err) < 0))
        return -1;

    /* Another process may have stored something meanwhile. */
    size_t removed = before.trees - LESSER(before.trees, after.trees);
    size_t freed = before.bytes - LESSER(before.bytes, after.bytes);
    if (in->format == FORMAT_JSON) {
        struct json_writer w = json_indented(in->arena);
        json_open(&w, NULL, '{');
        json_put_bool(&w, "dry_run", dry_run);
        json_put_int(&w, "removed", (int64_t)removed);
        json_put_int(&w, "freed", (int64_t)freed);
        json_put_int(&w, "trees", (int64_t)after.trees);
        json_put_int(&w, "bytes", (int64_t)after.bytes);
        json_close(&w, '}');
        print_json(&w);
        return STATUS_CLEAN;
    }
    printf("%s %zu unused %s of code, and %s %s. In use: %zu, with %s.\n",
           dry_run ? "Would remove" : "Removed", removed, removed == 1 ? "copy" : "copies",
           dry_run ? "free" : "freed", unit_rounded_bytes(freed).text, after.trees,
           unit_rounded_bytes(after.bytes).text);
    return STATUS_CLEAN;
}

const struct command gc_command = {
    .name = "gc",
    .usage = "[--dry-run]",
    .summary = "remove the stored code that nothing uses",
    .description =
        "Removes earlier versions, and the code of projects that are gone. It keeps what a pin of\n"
        "any project, a running subject or a waiting review uses. `pinlatch install` fetches\n"
        "again what an older branch needs.",
    .example = "pinlatch gc --dry-run",
    .flags = FLAGS(FLAG_DRY_RUN, FLAG_FORMAT, FLAG_LIMIT),
    .run = run_gc,
};
