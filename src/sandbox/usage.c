#include "sandbox/usage.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"

struct task {
    pid_t pid, parent;
};

/* The number in a file of /proc that comes `skip` words after the last `after`, or from the start.
 */
static size_t number_in(pid_t pid, const char *file, char after, size_t skip)
{
    AUTO_ARENA struct arena scratch = { 0 };
    struct str text;
    struct str word = STR("0");
    struct error ignored;
    if (file_read(&scratch, str_format(&scratch, "/proc/%d/%s", pid, file), 4 * KIB, &text,
                  &ignored) < 0)
        return 0;
    if (after && strrchr(text.ptr, after))
        text = str_of(strrchr(text.ptr, after));
    for (size_t i = 0; i <= skip; i++)
        str_next(&text, ' ', &word);
    return strtoul(word.ptr, NULL, 10);
}

pid_t usage_parent_of(pid_t pid)
{
    return (pid_t)number_in(pid, "stat", ')',
                            2); /* "PID (NAME) STATE PARENT"; a name may hold anything */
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
            size_t resident = number_in(task->pid, "statm", 0, 1);
            size_t shared = number_in(task->pid, "statm", 0, 2);
            usage.memory += (resident - LESSER(shared, resident)) * (size_t)getpagesize();
            usage.processes++;
            VEC_ADD(&scratch, &found, task->pid);
        }
    }
    return usage;
}
