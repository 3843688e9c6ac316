/* The monitor sends a file, and the reader answers with that file's scan result. So when the reader
 * dies or stalls we know which file did it, and a new reader can go on with the next. */
#include "trusted/monitor/reader.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <malloc.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "base/path.h"
#include "confined/scan/scan.h"
#include "trusted/sandbox/linux/handover.h"
#include "trusted/worker/confine.h"

#define CHUNK (64 * KIB)

/* The path and then the bytes follow it. The answer is a size_t and that much JSON. */
struct request {
    size_t path, bytes;
    size_t partial;
};

static struct str answer_for(struct arena *arena, const struct scan_input *input)
{
    struct json_writer w = json_compact(arena);
    struct scan_result scan;
    struct error err;
    json_open(&w, NULL, '{');
    if (scan_file(arena, input, &scan, &err) < 0)
        json_put_text(&w, "error", err.text);
    else
        scan_result_write(&w, "survey", &scan);
    json_close(&w, '}');
    return json_written(&w);
}

static bool answer_one(int channel)
{
    AUTO_ARENA struct arena arena = { 0 };
    struct request request;
    poll(&(struct pollfd){ channel, POLLIN, 0 }, 1,
         -1); /* which is not woken as our answer is read */
    if (fd_read_exactly(channel, &request, sizeof(request)) < 0)
        return false;
    char *path = arena_alloc(&arena, request.path + 1);
    char *bytes = arena_alloc(&arena, request.bytes + 1);
    if (fd_read_exactly(channel, path, request.path) < 0 ||
        fd_read_exactly(channel, bytes, request.bytes) < 0)
        return false;
    struct scan_input input = { path, { bytes, request.bytes }, request.partial != 0 };
    struct str answer = answer_for(&arena, &input);
    struct buf out = { .arena = &arena };
    buf_add(&out, (struct str){ (char *)&answer.len, sizeof(answer.len) });
    buf_add(&out, answer);
    return fd_write_all(channel, buf_str(&out)) == 0;
}

/* The budget is on top of the address space that we inherit, which a sanitizer makes vast. */
static int limit_memory(size_t budget)
{
    char pages[64] = "";
    AUTO_CLOSE int fd = open("/proc/self/statm", O_RDONLY | O_CLOEXEC);
    rlim_t held = 0;
    struct rlimit limit;
    if (fd >= 0 && read(fd, pages, sizeof(pages) - 1) > 0)
        held = strtoull(pages, NULL, 10) * (rlim_t)sysconf(_SC_PAGESIZE);
    if (getrlimit(RLIMIT_AS, &limit) < 0)
        return -1;
    if (limit.rlim_cur > held && limit.rlim_cur - held > budget)
        limit.rlim_cur = held + budget;
    return setrlimit(RLIMIT_AS, &limit);
}

static _Noreturn void run_confined(int channel, const struct limits *limits)
{
    struct error err;
    mallopt(M_TRIM_THRESHOLD, 16 * MIB); /* or each file's tree is given back and asked for again */
    mallopt(M_TOP_PAD, MIB);
    if (limit_memory(limits->buffers) < 0 || confine_to_descriptors(&channel, 1, &err) < 0)
        _exit(127);
    /* A parser's last words would only confuse: the file is reported as unscanned. */
    close(STDERR_FILENO);
    if (fd_write_all(channel, STR("\n")) == 0)
        while (answer_one(channel))
            continue;
    _exit(0);
}

void reader_stop(struct reader *r)
{
    fd_close(&r->channel);
    if (r->pid > 0) {
        kill(r->pid, SIGKILL);
        waitpid(r->pid, NULL, 0);
    }
    r->pid = 0;
}

/* A reader that cannot confine itself must not pass for one that a file has crashed. */
int reader_start(struct reader *r, struct error *err)
{
    int theirs;
    char ready;
    if (handover_pair(SOCK_STREAM, &r->channel, &theirs, err) < 0)
        return -1;
    r->pid = confine_fork(err);
    if (r->pid == 0)
        run_confined(theirs, r->limits);
    close(theirs);
    if (r->pid < 0)
        return -1;
    if (fd_read_exactly(r->channel, &ready, 1) < 0)
        return error_set(err,
                         "cannot confine the process that reads skills; see `pinlatch doctor`");
    return 0;
}

static bool is_ready(const struct reader *r, short event)
{
    struct pollfd wanted = { r->channel, event, 0 };
    int count;
    do
        count = poll(&wanted, 1, clock_timeout(r->deadline));
    while (count < 0 && errno == EINTR);
    return count > 0;
}

static bool transmit(const struct reader *r, struct str bytes)
{
    while (bytes.len && is_ready(r, POLLOUT)) {
        ssize_t count = send(r->channel, bytes.ptr, bytes.len, MSG_DONTWAIT | MSG_NOSIGNAL);
        if (count < 0)
            return false;
        bytes = str_from(bytes, (size_t)count);
    }
    return bytes.len == 0;
}

static bool receive(const struct reader *r, void *out, size_t len)
{
    size_t done = 0;
    while (done < len && is_ready(r, POLLIN)) {
        ssize_t count = recv(r->channel, (char *)out + done, len - done, MSG_DONTWAIT);
        if (count <= 0)
            return false;
        done += (size_t)count;
    }
    return done == len;
}

/* NULL if the reader died, ran out of time or talked nonsense. */
static struct json *ask(struct reader *r, struct arena *arena, const struct scan_input *input)
{
    struct request request = { strlen(input->path), input->bytes.len, input->partial };
    struct json_limits limits = limits_for_json(r->limits, 0);
    struct json *answer;
    struct error ignored;
    struct buf start = { .arena = arena }; /* in one piece, as each wakes the reader */
    size_t len;
    buf_add(&start, (struct str){ (char *)&request, sizeof(request) });
    buf_puts(&start, input->path);
    buf_add(&start, str_head(input->bytes, CHUNK));
    r->deadline = clock_now() + (int64_t)LESSER(r->limits->listing, (size_t)INT32_MAX);
    if (!transmit(r, buf_str(&start)) || !transmit(r, str_from(input->bytes, CHUNK)) ||
        !receive(r, &len, sizeof(len)) || len > r->limits->message)
        return NULL;
    char *text = arena_alloc(arena, len + 1);
    if (!receive(r, text, len) ||
        json_read(arena, (struct str){ text, len }, &limits, &answer, &ignored) < 0)
        return NULL;
    return answer;
}

/* Hashes all of a file. Of one that is too large it keeps only the start. */
static int read_checked(const struct reader *r, struct arena *arena, const struct tree_entry *entry,
                        struct scan_input *out, struct error *err)
{
    AUTO_CLOSE int fd = file_open_resolving(r->root, entry->path, O_RDONLY | O_NONBLOCK | O_NOCTTY,
                                            RESOLVE_BENEATH | RESOLVE_NO_SYMLINKS);
    struct buf kept = { .arena = arena };
    struct sha256 sha;
    int64_t size = 0;
    if (fd < 0)
        return error_errno(err, "cannot open %s/%s", r->root_name, entry->path);
    out->partial = (size_t)entry->size > r->limits->message;
    sha256_start(&sha);
    for (ssize_t count = 1; count > 0 && size <= entry->size; size += count) {
        char *room = buf_room(&kept, CHUNK);
        if ((count = read(fd, room, CHUNK)) < 0)
            return error_errno(err, "cannot read %s/%s", r->root_name, entry->path);
        sha256_add(&sha, (struct str){ room, (size_t)count });
        if (!out->partial || !kept.len)
            kept.len += (size_t)count;
    }
    struct hash hash = sha256_finish(&sha);
    if (size != entry->size || !hash_equal(&hash, &entry->sha256))
        return error_refuse(err, "%s/%s changed while it was being read", r->root_name,
                            entry->path);
    out->bytes = buf_str(&kept);
    return 0;
}

/* A manifest that went unread might have held a declaration, so that is an error. */
static int give_up(struct arena *arena, const char *path, const char *why, struct scan_result *out,
                   struct error *err)
{
    if (scan_is_manifest(path))
        return error_set(err, "%s cannot be read: %s", path, why);
    VEC_ADD(arena, &out->observed, { CAPABILITY_UNSCANNED, path, 1, .what = why });
    return 0;
}

static int scan_result_entry(struct reader *r, struct arena *arena, const struct tree *tree,
                             const struct tree_entry *entry, struct scan_result *out,
                             struct error *err)
{
    AUTO_ARENA struct arena scratch = { 0 };
    struct scan_input input = { .path = entry->path };
    struct scan_result part;
    if (entry->link && !scan_knows_name(entry->path))
        return 0;
    /* A link is scanned under its own name, or run.py could lead to notes.txt. */
    const struct tree_entry *file = entry->link ? tree_follow(&scratch, tree, entry->path) : entry;
    if (!file)
        return give_up(arena, entry->path, "it is a link to no file", out, err);
    if (read_checked(r, &scratch, file, &input, err) < 0)
        return -1;
    if (!scan_may_find(&input))
        return 0;
    if (!r->pid && r->must_not_fork) {
        errno = EAGAIN;
        return error_errno(err, "there is no reader");
    }
    if (!r->pid && reader_start(r, err) < 0)
        return -1;

    const struct json *answer = ask(r, &scratch, &input);
    if (!answer) {
        const char *why = clock_now() >= r->deadline ? "it took too long to read"
                                                     : "it was too much for the parser";
        reader_stop(r);
        return give_up(arena, entry->path, why, out, err);
    }
    if (json_get(answer, "error"))
        return error_set(err, "%s", str_dup(&scratch, json_string(json_get(answer, "error"))));
    if (scan_result_read(arena, json_get(answer, "survey"), &part, err) < 0)
        return -1;
    scan_merge(arena, out, entry->path, &part);
    return 0;
}

bool tree_is_skill(const struct tree *tree)
{
    EACH(entry, *tree)
        if (scan_is_manifest(entry->path))
            return true;
    return false;
}

int reader_scan(struct reader *r, struct arena *arena, const char *root, const struct tree *tree,
                struct scan_result *out, struct error *err)
{
    AUTO_CLOSE int folder = open(root, O_PATH | O_DIRECTORY | O_CLOEXEC);
    r->root_name = root;
    r->root = folder;
    if (folder < 0)
        return error_errno(err, "cannot open %s", root);
    *out = (struct scan_result){ .name = "", .description = "" };
    EACH(entry, *tree)
        if (scan_result_entry(r, arena, tree, entry, out, err) < 0)
            return -1;
    return 0;
}
