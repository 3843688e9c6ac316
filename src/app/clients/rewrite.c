#include "app/clients/rewrite.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "app/clients/discover.h"
#include "base/file.h"
#include "base/path.h"

#define ATTEMPTS 20
#define PAUSE_MICROSECONDS 10000

enum outcome { FAILED = -1, DONE, OVERTAKEN };

int rewrite_check(struct arena *arena, const char *path, struct error *err)
{
    const char *real;
    if (!file_exists(path))
        return 0;
    if (path_resolve(arena, path, &real, err) < 0)
        return -1;
    if (access(real, W_OK) < 0 || access(path_parent(arena, real), W_OK) < 0)
        return error_errno(err, "cannot write %s", real);
    return 0;
}

static bool holds(const char *path, struct str text)
{
    AUTO_ARENA struct arena scratch = { 0 };
    struct str now;
    struct error ignored;
    return file_read(&scratch, path, CONFIG_MAX, &now, &ignored) == 0 && str_equal(now, text);
}

static int rename_as(const char *from, const char *to, unsigned how)
{
    return renameat2(AT_FDCWD, from, AT_FDCWD, to, how);
}

/* An exchange hands us the very file that was replaced, so a write just before it is not missed. */
static enum outcome exchange(struct tmpfile *draft, struct str old, struct str new,
                             struct error *err)
{
    if (!holds(draft->path, old))
        return OVERTAKEN;
    if (rename_as(draft->temporary, draft->path, RENAME_EXCHANGE) < 0)
        return tmpfile_commit(draft, err) < 0 ? FAILED : DONE; /* not every file system can */
    if (holds(draft->temporary, old))
        return DONE;
    /* If the file is no longer ours either, it is the latest of all. */
    if (!holds(draft->path, new) || tmpfile_commit(draft, err) == 0)
        return OVERTAKEN;
    error_suffix(err, "what its client last wrote is in %s", draft->temporary);
    draft->temporary = NULL;
    return FAILED;
}

static enum outcome put(const struct rewriting *r, const char *real, const struct str *old,
                        struct error *err)
{
    AUTO_TMPFILE struct tmpfile draft = { 0 };
    struct stat st;
    if (!old) {
        if (dir_make(path_parent(r->arena, real), 0777, err) < 0 ||
            tmpfile_write(r->arena, &draft, real, r->document.text, 0666, err) < 0)
            return FAILED;
        return file_exists(real) ? OVERTAKEN : tmpfile_commit(&draft, err) < 0 ? FAILED : DONE;
    }
    if (stat(real, &st) < 0 || !holds(real, *old))
        return OVERTAKEN;
    if (r->journal.made_file && !r->document.text.len) {
        if (unlink(real) < 0)
            return error_errno(err, "cannot remove %s", real);
        if (r->journal.made_folder)
            rmdir(path_parent(r->arena, real)); /* unless there is more in it by now */
        return DONE;
    }
    if (tmpfile_write(r->arena, &draft, real, r->document.text, 0600, err) < 0)
        return FAILED;
    if ((chown(draft.temporary, st.st_uid, st.st_gid) < 0 && st.st_uid != geteuid()) ||
        chmod(draft.temporary, st.st_mode & 0777) < 0)
        return error_errno(err, "cannot keep the owner and mode of %s", real);
    return exchange(&draft, *old, r->document.text, err);
}

/* The journal always covers the file: it is written before an edit, and after an undoing. */
static enum outcome attempt(struct rewriting *r,
                            int (*change)(struct rewriting *, void *, struct error *),
                            void *context, struct error *err)
{
    const char *real;
    struct str old = STR("");
    if (path_resolve_partly(r->arena, r->path, &real, err) < 0 ||
        journal_read(r->arena, r->places, real, &r->journal, err) < 0)
        return FAILED;
    bool exists = file_exists(real);
    if (exists && file_read(r->arena, real, CONFIG_MAX, &old, err) < 0)
        return FAILED;
    if (!exists) {
        r->journal.made_file = true;
        r->journal.made_folder = !file_exists(path_parent(r->arena, real));
    }
    if (document_read(r->arena, r->syntax, old, &r->document, err) < 0 ||
        change(r, context, err) < 0) {
        error_prefix(err, "%s", r->path);
        usleep(PAUSE_MICROSECONDS); /* it may have been half written */
        return exists && !holds(real, old) ? OVERTAKEN : FAILED;
    }
    if (str_equal(old, r->document.text))
        return DONE;
    if (rewrite_check(r->arena, real, err) < 0)
        return FAILED;
    if (r->dry_run)
        return DONE;
    if (!r->undoes && journal_write(r->arena, r->places, &r->journal, err) < 0)
        return FAILED;
    enum outcome outcome = put(r, real, exists ? &old : NULL, err);
    if (outcome == DONE && r->undoes && journal_write(r->arena, r->places, &r->journal, err) < 0)
        return FAILED;
    return outcome;
}

int rewrite(struct rewriting *r, int (*change)(struct rewriting *, void *, struct error *),
            void *context, struct error *err)
{
    const char *journals = path_join(r->arena, r->places->state, "clients");
    AUTO_CLOSE int lock = -1;
    if (!r->dry_run && places_make(r->places, journals, err) == 0)
        lock = dir_lock(journals, LOCK_EX, err);
    if (!r->dry_run && lock < 0)
        return -1;
    for (int tries = 0; tries < ATTEMPTS; tries++) {
        enum outcome outcome = attempt(r, change, context, err);
        if (outcome != OVERTAKEN)
            return outcome == DONE ? 0 : -1;
    }
    return error_set(err, "%s keeps changing; close its client and run this again", r->path);
}
