#include "trusted/evidence/prune.h"

#include <errno.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/file.h"
#include "trusted/evidence/ledger.h"

struct pruner {
    struct audit *audit;
    struct pruning *pruning;
    struct strv doomed;
};

static bool is_due(const struct pruning *pruning, const struct audited_run *run)
{
    /* One that the ledger lacks may be starting now, and not have its lock yet. */
    return run->listed && (run->state == RUN_SEALED || run->state == RUN_UNSEALED) &&
           strcmp(run->last.text, pruning->before.text) < 0;
}

static int consider(void *context, const struct audited_run *run, struct error *err)
{
    struct pruner *pruner = context;
    struct pruning *pruning = pruner->pruning;
    struct audit *audit = pruner->audit;
    bool left_over = run->state == RUN_PRUNED && run->present; /* by a pruning that was killed */
    if (audit->ledger_damaged || !(left_over || is_due(pruning, run)))
        return 0;
    pruning->runs++;
    pruning->records += run->records;
    if (pruning->dry_run)
        return 0;
    strv_add(audit->arena, &pruner->doomed, str_dup(audit->arena, str_of(run->path)));
    return left_over
               ? 0
               : ledger_append(audit->places, "run.pruned", run->id, run->records, &run->head, err);
}

int prune_log(struct audit *audit, struct pruning *pruning, struct error *err)
{
    struct pruner pruner = { .audit = audit, .pruning = pruning };
    AUTO_CLOSE int lock = dir_lock(log_folder(audit->arena, audit->places), LOCK_EX, err);
    if (lock < 0)
        return err->code == ENOENT ? 0 : -1;
    audit->visit = consider;
    audit->context = &pruner;
    int status = audit_locked_log(audit, err);
    audit->context = NULL;
    /* The checkpoints reach the disk first, or a crash could leave runs that look deleted. */
    if (status < 0 || (pruner.doomed.len && ledger_sync(audit->places, err) < 0))
        return -1;
    EACH(path, pruner.doomed)
        if (unlink(*path) < 0)
            return error_errno(err, "cannot remove %s", *path);
    return 0;
}
