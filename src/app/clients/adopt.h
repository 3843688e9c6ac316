/* adopt.h: what the parts of `init` share. */
#pragma once

#include "app/cli/cli.h"
#include "app/clients/unwrap.h"
#include "app/clients/wrap.h"
#include "trusted/state/accept.h"

enum task_kind { TASK_SERVER, TASK_SKILL, TASK_HOOK, TASK_KINDS };

enum task_status {
    TASK_WAITING, /* at the end of a dry run, what would be done */
    TASK_DONE,
    TASK_UNCHANGED, /* there was nothing to do */
    TASK_SKIPPED,   /* it is not ours to do */
    TASK_LEFT,      /* it could not be done */
};

#define NOT_ACCEPTED "its pin is not accepted on this machine; run `pinlatch install`"

/* One entry of a config, one skill's folder, or one file of settings. */
struct task {
    enum task_kind kind;
    enum task_status status;
    enum scope scope;
    const struct client *client; /* of a skill, the first that loads it */
    const char *name;
    const char *path;
    const char *pin;    /* its name, once that is known */
    const char *reason; /* why it is skipped or left; not escaped */
    const char *advice; /* for one that is done */
    struct config_edit edit;

    const struct entry *entry;
    struct plan plan;
    const struct pin *draft;

    const char *real; /* a skill's folder */
    bool is_plugins;  /* it moves when its plugin is updated */
    unsigned claude;  /* the scopes in which Claude Code has it */
};

struct init {
    struct invocation *in;
    struct arena *arena;
    struct discovery found;
    struct self_path self;
    const char *root;    /* of the project, or NULL */
    struct places of[2]; /* with only the project's pins, and only the user's */
    VEC(struct task *) tasks;
    struct strv errors, notes; /* not escaped */
    bool dry_run, undo;
    bool has_begun; /* there was something to do, and what was found has been shown */
    bool amends;    /* the command line has grants or settings */
    bool withheld;  /* some review left an item out */
};

/* init.c */
struct task *init_add_task(struct init *init, struct task task);
size_t init_count(const struct init *init, enum task_status status);
bool init_wants(const struct init *init, const struct client *client, const char *name);
void task_leave(const struct init *init, struct task *task, const struct error *err);
const char *task_command(const struct init *init, const struct task *task); /* to do it again */
struct subject init_subject(const struct init *init, enum scope scope, const char *name);

/* The `n`th name that a task's pin could have, from 0. NULL if the other scope has it, since the
 * project's pin would hide the user's. */
const char *task_pin_name(const struct init *init, const struct task *task, unsigned n);

/* init_servers.c, init_skills.c and init_hook.c. Finding starts nothing and writes nothing. */
void init_find_servers(struct init *init);
void init_server(struct init *init, struct task *task);
struct rewriting task_rewriting(const struct init *init, const struct task *task);
void init_find_skills(struct init *init, unsigned scopes);
void init_skill(struct init *init, struct task *task);
void init_find_hooks(struct init *init, unsigned scopes);
void init_hook(struct init *init, struct task *task);
void init_undo_hook(struct init *init, struct task *task);

/* init_wrapped.c */
MUST_USE int init_check_wrapped(const struct init *init, struct task *task, struct error *err);
void init_undo_server(struct init *init, struct task *task);

/* Why the gate would refuse an accepted pin, or NULL. */
const char *init_advice_on_start(const struct init *init, const struct subject *subject,
                                 const struct pin_state *state);

/* init_report.c */
void init_show_found(const struct init *init);
void init_show_outcome(const struct init *init);
void init_write_outcome(const struct init *init);
