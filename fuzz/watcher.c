/* From a subject's calls to the monitor's denials: the watcher's sightings, and egress's events.
 * And the kernel's tables in /proc, which hold names that a subject chooses. */
#include <stdio.h>
#include <unistd.h>

/* The watcher tidies the sandbox's /tmp, which here is the real one. */
#define unlink(path) (void)(path)
#include "trusted/sandbox/watch.c" /* NOLINT(bugprone-suspicious-include) */
#undef unlink

#include "trusted/launch/denials.c"      /* NOLINT(bugprone-suspicious-include) */
#include "trusted/sandbox/linux/usage.c" /* NOLINT(bugprone-suspicious-include) */

#include <fcntl.h>
#include <sys/stat.h>

#include "base/file.h"

#define LOCKED " 08:01:5678 "

/* For the files below, there is one process with one thread, each file of /proc has this text, and
 * any descriptor is of the file LOCKED. */
static struct str proc_text;
static int open_proc_text(void);
#define file_read(arena, path, max, out, err)                                                      \
    ((void)(path), (void)(err), *(out) = str_copy(arena, proc_text), 0)
#define dir_names(arena, dir, out) (*(out) = (struct strv){ 0 }, strv_add(arena, out, "7"), 0)
#define dir_list(arena, folder, out, err) ((void)(err), dir_names(arena, -1, out))
#define openat(dir, path, flags) ((void)(dir), (void)(path), open_proc_text())
#define fstat(fd, st) ((void)(fd), *(st) = (struct stat){ .st_dev = 0x801, .st_ino = 5678 }, 0)
#include "base/os/linux.c"                    /* NOLINT(bugprone-suspicious-include) */
#include "trusted/sandbox/linux/namespaces.c" /* NOLINT(bugprone-suspicious-include) */
#include "trusted/sandbox/linux/reaper.c"     /* NOLINT(bugprone-suspicious-include) */
#undef file_read
#undef dir_names
#undef dir_list
#undef openat
#undef fstat

#include "base/text.h"
#include "core/client/table.h"
#include "readers.h"

#define SECRET "hunter2hunter2"
#define PROJECT "/home/user/app"

static void plan_watch(struct denials *d, bool is_in_image)
{
    struct watch_plan *plan = &d->plan;
    *plan = (struct watch_plan){ true, "/home/user", "/home/user", .project = PROJECT };
    strv_add(arena, &plan->users, "/home/user/notes");
    strv_add_all(arena, &plan->writable, WORDS(PROJECT "/out", "/etc/passwd"));
    strv_add(arena, &plan->readable, "/var/lib");
    strv_add_all(arena, &plan->fixed, WORDS(PROJECT "/code", PROJECT "/out/.env"));
    strv_add(arena, &plan->hidden, PROJECT "/out/.env");
    strv_add(arena, &d->code, PROJECT "/code");
    plan->guarded.names = guarded_names(arena);
    strv_add(arena, &plan->guarded.near, PROJECT "/out");
    d->is_in_image = is_in_image;
    VEC_ADD(arena, &d->renames, { .outside = PROJECT "/out", .inside = "/data" });
}

/* Returns whether the monitor takes the message. */
static bool passes(struct msg msg)
{
    struct buf packet = { .arena = arena };
    msg_add(&packet, msg);
    struct str bundle = buf_str(&packet);
    return msg_take(arena, &bundle, msg, &err) == 0;
}

/* The first byte is an intent from `a` on, which the watcher looks at; a sight from `A` on, which
 * stands for a watcher that reports what it likes; or an outcome of egress from `0` on. The second
 * has flags, or is a port. A NUL after the path starts the caller's command line. */
static void report_line(struct process *process, struct str line)
{
    unsigned kind = (unsigned char)line.ptr[0];
    unsigned flags = (unsigned char)line.ptr[1];
    const char *text = str_dup(arena, str_from(line, 2));
    struct str rest = str_from(line, strlen(text) + 3);
    struct sighting s = { kind - 'A', text, flags & 1, .was_refused = flags & 2 };
    if (kind - 'a' <= INTENT_REMOVE && text[0] == '/') {
        s.was_refused = false;
        if (!watch_path(arena, &process->denials.plan, kind - 'a', text, &s))
            return;
        if (s.sight == SIGHT_MKDIR)
            watch_find_folder_meant(arena, rest, PROJECT, &s);
        REQUIRE(passes(MSG(sighting, &s)));
        add_sighting(process, &s);
    } else if (kind - 'A' < SIGHT_CONNECT && passes(MSG(sighting, &s))) {
        add_sighting(process, &s);
    } else if (kind - '0' < EGRESS_OUTCOMES) {
        struct egress_event event = { kind - '0', .port = (uint16_t)flags };
        struct str host = str_until(str_of(text), " ");
        snprintf(event.host, sizeof(event.host), "%.*s", STR_ARG(host));
        snprintf(event.request, sizeof(event.request), "%s",
                 str_from(str_of(text), host.len + 1).ptr);
        if (passes(MSG(egress_event, &event)))
            add_egress_event(process, &event);
    }
}

/* The log gets JSON and no secret. What is offered as a grant can be pasted, and is no pattern. */
FUZZ(denials)
{
    struct evidence log = { .subject = fuzz_subject_at_home() };
    struct launch launch = { log.subject, .log = &log };
    struct process process = PROCESS_NONE;
    process.launch = &launch;
    process.is_installer = true; /* so that nothing is kept on disk */
    secrets_add(arena, &process.secrets, "API_TOKEN", SECRET);
    plan_watch(&process.denials, str_starts(input, "image\n"));
    REQUIRE(chain_open(&log.chain, fuzz_sink(), "log", &err) == 0);

    /* Each line may cost many system calls. */
    struct str line;
    for (int count = 0; count < 8 && str_next(&input, '\n', &line); count++)
        if (line.len >= 2)
            report_line(&process, line);

    denial_list offered = process_mendable_since(arena, &process, 0);
    EACH(denial, offered) {
        const char *value = denial->value;
        REQUIRE(strcmp(text_escaped(arena, str_of(value)), value) == 0);
        REQUIRE(denied_is_path(denial->kind) ? value[0] == '/' && path_is_plain(value)
                                             : !strchr(value, '*'));
    }
    EACH(path, process.denials.written)
        REQUIRE(**path == '/' && path_is_plain(*path));
    for (struct str lines = fuzz_sunk(fd_take(&log.chain.fd)); str_next(&lines, '\n', &line);)
        REQUIRE(fuzz_json_of(line) && !str_find(line, STR(SECRET)));
    chain_close(&log.chain);
    denials_free(&process.denials);
    arena_free(&process.arena);
}

/* A subject names its mappings, and no name hides a file in memory from its limit. */
void fuzz_memory_tables(struct str text)
{
    const char *heading = str_format(arena, "1000-2000 rw-s 00000000 00:01 77   " MEMORY_FILE "%s",
                                     str_dup(arena, text));
    REQUIRE(is_only_mapped(str_of(heading), &(memory_files){ 0 }));
    is_only_mapped(str_copy(arena, text), &(memory_files){ 0 });
    bytes_after(str_copy(arena, text), "\nPss_Anon:");
    usage_of_segments(fuzz_file(text));
}

static int open_proc_text(void)
{
    return dup(fuzz_file(proc_text));
}

/* As a process's `stat`, and as the name in it. No name gives a process another parent or state. */
void fuzz_process_stat(struct str text)
{
    proc_text = text;
    REQUIRE(!all_processes(arena).len || str_find(text, STR(")")));
    REQUIRE(!threads_are_asleep(-1, "7") || str_find(text, STR(" S")) || str_find(text, STR(" Z")));
    const char *name = str_dup(arena, str_head(text, 64)); /* the kernel shows no more */
    for (const char *state = "RDSZ"; *state; state++) {
        proc_text = str_of(str_format(arena, "7 (%s) %c 42 7 7 0 -1\n", name, *state));
        process_table table = all_processes(arena);
        REQUIRE(table.len == 1 && table.at->pid == 7 && table.at->parent == 42);
        REQUIRE(threads_are_asleep(-1, "7") == (*state == 'S' || *state == 'Z'));
    }
}

/* A lock's holder is found after any other files' locks, and a waiter is not taken for it. */
void fuzz_locks(struct str text)
{
    proc_text = text;
    pid_t holder = os_lock_holder(-1);
    if (str_find(text, STR(LOCKED)))
        return;
    REQUIRE(holder == 0);
    proc_text = str_of(str_format(arena,
                                  "%s\n1: -> FLOCK  ADVISORY  WRITE 9" LOCKED "0 EOF\n"
                                  "2: FLOCK  ADVISORY  WRITE 42" LOCKED "0 EOF\n",
                                  str_dup(arena, text)));
    REQUIRE(os_lock_holder(-1) == 42);
}

/* Each path is absolute, and one with any text on its line reads back after any other sockets. */
void fuzz_sockets(struct str text)
{
    proc_text = text;
    struct strv paths = os_bound_sockets(arena);
    EACH(path, paths)
        REQUIRE(**path == '/' && !strchr(*path, '\n'));
    const char *bound = str_format(arena, "/%s", str_dup(arena, str_until(text, "\n")));
    proc_text = str_of(str_format(arena, "%s\n0: 00000002 00000000 00010000 0001 01 77 %s\n",
                                  str_dup(arena, text), bound));
    paths = os_bound_sockets(arena);
    REQUIRE(paths.len && strcmp(paths.at[paths.len - 1], bound) == 0);
}
