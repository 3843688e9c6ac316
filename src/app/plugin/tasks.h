/* tasks.h: the tasks of `init` that have a client load a plugin's approved copy in the place of the
 * plugin itself, and that take this back. */
#pragma once

#include "app/clients/adopt.h"

/* A task for each plugin that a client would load, or with --undo for each copy. */
void plugin_tasks_find(struct adoption *a);

/* The chief file that the task edits. */
const char *plugin_task_file(const struct task *task);

/* Call this once the task's pin has been committed. */
MUST_USE int plugin_task_switch(const struct adoption *a, struct task *task, struct error *err);

/* switch.c: the edits of a client's files. None touches a file that may be committed. */
MUST_USE int plugin_switch_to_copy(const struct adoption *a, struct task *task,
                                   const struct subject *subject, struct error *err);
MUST_USE int plugin_switch_back(const struct adoption *a, struct task *task, struct error *err);
