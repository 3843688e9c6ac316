#include "trusted/sandbox/linux/usage.h"

#include <stdlib.h>

#include "base/file.h"

struct task {
    pid_t pid, parent;
};

/* Empty for a process that has gone. */
static const char *proc_file(struct arena *arena, pid_t pid, const char *name)
{
    struct str text;
    struct error ignored;
    const char *path = str_format(arena, "/proc/%d/%s", pid, name);
    return file_read(arena, path, MIB, &text, &ignored) < 0 ? "" : text.ptr;
}

pid_t usage_parent_of(pid_t pid)
{
    AUTO_ARENA struct arena scratch = { 0 };
    /* "PID (NAME) STATE PARENT", where the name may hold anything. */
    const char *rest = strrchr(proc_file(&scratch, pid, "stat"), ')');
    return rest ? (pid_t)strtol(str_from(str_of(rest), strlen(") S ")).ptr, NULL, 10) : 0;
}

/* Shared memory counts, since RLIMIT_DATA does not see it. Mapped files do not. */
static size_t memory_of(pid_t pid)
{
    AUTO_ARENA struct arena scratch = { 0 };
    const char *status = proc_file(&scratch, pid, "status");
    size_t bytes = 0;
    for (const char *const *key = WORDS("\nRssAnon:", "\nRssShmem:"); *key; key++) {
        const char *at = strstr(status, *key);
        bytes += at ? strtoul(at + strlen(*key), NULL, 10) * KIB : 0;
    }
    return bytes;
}

struct usage usage_below(pid_t ancestor)
{
    AUTO_ARENA struct arena scratch = { 0 };
    VEC(struct task) tasks = { 0 };
    VEC(pid_t) found = { 0 };
    struct usage usage = { 0 };
    struct strv names = { 0 };
    struct error ignored;
    if (dir_list(&scratch, "/proc", &names, &ignored) < 0)
        return usage;
    EACH(name, names) {
        pid_t pid = (pid_t)strtol(*name, NULL, 10);
        if (pid > 0)
            VEC_ADD(&scratch, &tasks, { pid, usage_parent_of(pid) });
    }
    VEC_ADD(&scratch, &found, ancestor);
    for (size_t i = 0; i < found.len && found.len <= tasks.len; i++) {
        EACH(task, tasks) {
            if (task->parent != found.at[i])
                continue;
            usage.memory += memory_of(task->pid);
            usage.processes++;
            VEC_ADD(&scratch, &found, task->pid);
        }
    }
    return usage;
}
