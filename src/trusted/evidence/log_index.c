#include "trusted/evidence/log_index.h"

#include <dirent.h>
#include <errno.h>

#include "trusted/evidence/ledger.h"

/* A sweep reads the whole ledger and folder, and keeps only its own share of the runs. */
#define SWEEP_MENTIONS 32768

struct sweep {
    const struct log_index *index;
    size_t number, count;
    struct arena *arena;
    VEC(struct mention) mentions;
};

static bool set_run_id(struct mention *mention, struct str id)
{
    if (!id.len || id.len >= sizeof(mention->run_id) || !str_only(id, ALPHANUMERIC "-"))
        return false;
    memcpy(mention->run_id, id.ptr, id.len);
    return true;
}

bool mention_read(struct str line, struct mention *out)
{
    static const char *const kinds[MENTION_KINDS] = {
        [MENTION_START] = "run.start",
        [MENTION_END] = "run.end",
        [MENTION_PRUNED] = "run.pruned",
    };
    AUTO_ARENA struct arena scratch = { 0 };
    struct error ignored;
    struct json *entry;
    *out = (struct mention){ .kind = MENTION_START };
    if (record_read(&scratch, line, &entry, &ignored) < 0)
        return false;
    while (out->kind < MENTION_KINDS && !str_is(record_text(entry, "kind"), kinds[out->kind]))
        out->kind++;
    /* A sweep picks its lines by peeking, so both ways of reading must name the same run. */
    return out->kind < MENTION_KINDS && set_run_id(out, record_text(entry, "run_id")) &&
           str_is(record_peek(line, "run_id"), out->run_id) &&
           json_integer(json_get(entry, "records"), &out->records) &&
           hash_parse(record_text(entry, "head"), &out->head);
}

static bool is_in_sweep(const struct sweep *sweep, struct str id)
{
    uint32_t fnv = 2166136261U;
    for (size_t i = 0; i < id.len; i++)
        fnv = (fnv ^ (unsigned char)id.ptr[i]) * 16777619U;
    return fnv % sweep->count == sweep->number;
}

static int gather_ledger(struct sweep *sweep, struct error *err)
{
    AUTO_ARENA struct arena scratch = { 0 };
    AUTO_LOGFILE struct logfile ledger = LOGFILE_CLOSED;
    const struct log_index *index = sweep->index;
    struct mention mention;
    struct str line;
    int more = 0;
    if (!index->ledger_size)
        return 0;
    if (logfile_open(&ledger, ledger_path(&scratch, index->places), 0, err) < 0)
        return -1;
    while (ledger.offset < index->ledger_size && (more = logfile_next(&ledger, &line, err)) > 0)
        if (is_in_sweep(sweep, record_peek(line, "run_id")) && mention_read(line, &mention))
            VEC_ADD(sweep->arena, &sweep->mentions, mention);
    return more < 0 ? -1 : 0;
}

/* A name that no run could have is still visited, since `log show` would print the file. */
static int gather_file(struct sweep *sweep, struct str id, struct error *err)
{
    AUTO_ARENA struct arena scratch = { 0 };
    struct mention file = { .kind = MENTION_FILE };
    if (!set_run_id(&file, id)) {
        struct log_index_run stray = { .id = str_dup(&scratch, id), .of[MENTION_FILE] = &file };
        return sweep->index->visit(sweep->index->context, &stray, err);
    }
    VEC_ADD(sweep->arena, &sweep->mentions, file);
    return 0;
}

static int gather_files(struct sweep *sweep, DIR *folder, struct error *err)
{
    rewinddir(folder);
    for (;;) {
        errno = 0;
        const struct dirent *entry = readdir(folder);
        if (!entry)
            return errno ? error_errno(err, "cannot list the evidence log") : 0;
        struct str name = str_of(entry->d_name);
        struct str id = str_head(name, name.len - strlen(RUN_SUFFIX));
        if (str_ends(name, RUN_SUFFIX) && is_in_sweep(sweep, id) && gather_file(sweep, id, err) < 0)
            return -1;
    }
}

static int by_run(const void *a, const void *b)
{
    return strcmp(((const struct mention *)a)->run_id, ((const struct mention *)b)->run_id);
}

static int visit_runs(struct sweep *sweep, struct error *err)
{
    VEC_SORT(&sweep->mentions, by_run);
    const struct mention *all = sweep->mentions.at;
    for (size_t i = 0; i < sweep->mentions.len;) {
        struct log_index_run run = { .id = all[i].run_id };
        for (; i < sweep->mentions.len && strcmp(all[i].run_id, run.id) == 0; i++) {
            run.repeated |= all[i].kind != MENTION_FILE && run.of[all[i].kind];
            run.of[all[i].kind] = &all[i];
        }
        if (sweep->index->visit(sweep->index->context, &run, err) < 0)
            return -1;
    }
    return 0;
}

int log_index_build(const struct log_index *index, struct error *err)
{
    AUTO_ARENA struct arena arena = { 0 };
    struct sweep sweep = { .index = index, .arena = &arena };
    const char *path = log_folder(&arena, index->places);
    DIR *folder = opendir(path);
    if (!folder)
        return error_errno(err, "cannot list %s", path);
    size_t mentions = (size_t)index->ledger_lines;
    while (readdir(folder))
        mentions++;
    sweep.count = 1 + mentions / SWEEP_MENTIONS;
    size_t share = mentions / sweep.count;
    sweep.mentions.at = arena_reserve(&arena, NULL, &sweep.mentions.cap, share + share / 8 + 1,
                                      sizeof(struct mention));
    int status = 0;
    for (; status == 0 && sweep.number < sweep.count; sweep.number++) {
        sweep.mentions.len = 0;
        if (gather_ledger(&sweep, err) < 0 || gather_files(&sweep, folder, err) < 0 ||
            visit_runs(&sweep, err) < 0)
            status = -1;
    }
    closedir(folder);
    return status;
}
