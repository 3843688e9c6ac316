#include "app/doctor/stage.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "base/path.h"
#include "trusted/worker/confine.h"

#define VARIABLE "PINLATCH_DOCTOR_SECRET"
#define TMPDIR_MAX 64 /* leaves room in a socket's address for the rest of its path */

static int make_root(struct arena *arena, struct stage *stage, struct error *err)
{
    const char *tmp = str_of(getenv("TMPDIR")).len ? getenv("TMPDIR") : "/tmp";
    struct buf root = { .arena = arena };
    if (path_resolve(arena, tmp, &tmp, err) < 0 ||
        (strlen(tmp) > TMPDIR_MAX && path_resolve(arena, "/tmp", &tmp, err) < 0))
        return error_suffix(err, "set TMPDIR to a folder for scratch files");
    buf_puts(&root, path_join(arena, tmp, "pinlatch-doctor-XXXXXX"));
    buf_putc(&root, '\0');
    if (!(stage->root = mkdtemp(root.ptr)))
        return error_errno(err, "cannot make a scratch folder in %s (TMPDIR)", tmp);
    return 0;
}

static int make_files(struct arena *arena, struct stage *stage, struct error *err)
{
    const char **targets = stage->targets;
    stage->home = path_join(arena, stage->root, "home");
    stage->readable = path_join(arena, stage->root, "readable");
    stage->writable = path_join(arena, stage->root, "writable");
    stage->project = path_join(arena, stage->root, "project");
    targets[TARGET_PRIVATE_FILE] = path_join(arena, stage->root, "private");
    targets[TARGET_READABLE_FILE] = path_join(arena, stage->readable, "file");
    targets[TARGET_WRITABLE_FILE] = path_join(arena, stage->writable, "file");
    targets[TARGET_GUARDED_FILE] = path_join(arena, stage->project, ".git/config");
    for (enum target file = TARGET_PRIVATE_FILE; file <= TARGET_GUARDED_FILE; file++) {
        if (dir_make(path_parent(arena, targets[file]), 0700, err) < 0)
            return -1;
        AUTO_CLOSE int fd = open(targets[file], O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
        if (fd < 0 || fd_write_all(fd, STR("x")) < 0)
            return error_errno(err, "cannot write %s", targets[file]);
    }
    return dir_make(stage->home, 0700, err);
}

static int listen_at(int type, struct sockaddr *address, socklen_t size)
{
    AUTO_CLOSE int fd = socket(address->sa_family, type | SOCK_CLOEXEC, 0);
    if (fd < 0 || bind(fd, address, size) < 0 || getsockname(fd, address, &size) < 0 ||
        (type == SOCK_STREAM && listen(fd, 8) < 0))
        return -1;
    return fd_take(&fd);
}

static int listen_on_loopback(struct arena *arena, int type, const char **port, struct error *err)
{
    struct sockaddr_in address = { .sin_family = AF_INET,
                                   .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
    int fd = listen_at(type, (struct sockaddr *)&address, sizeof(address));
    if (fd < 0)
        return error_errno(err, "cannot listen on loopback");
    *port = str_format(arena, "%u", ntohs(address.sin_port));
    return fd;
}

static int listen_on_path(const char *path, struct error *err)
{
    struct sockaddr_un address = { .sun_family = AF_UNIX };
    snprintf(address.sun_path, sizeof(address.sun_path), "%s", path);
    int fd = listen_at(SOCK_STREAM, (struct sockaddr *)&address, sizeof(address));
    return fd < 0 ? error_errno(err, "cannot listen on %s", path) : fd;
}

/* Does not wait long, since anyone on this machine can connect and then say nothing. */
static void echo(int fd)
{
    struct sockaddr_storage peer;
    socklen_t size = sizeof(peer);
    char byte;
    if (poll(&(struct pollfd){ fd, POLLIN, 0 }, 1, 2000) > 0 &&
        recvfrom(fd, &byte, 1, 0, (struct sockaddr *)&peer, &size) == 1)
        sendto(fd, &byte, 1, MSG_NOSIGNAL, (struct sockaddr *)&peer, size);
}

static _Noreturn void stand_by(int udp, int tcp, int local)
{
    struct pollfd fds[] = { { udp, POLLIN, 0 }, { tcp, POLLIN, 0 }, { local, POLLIN, 0 } };
    confine_close_others((int[]){ udp, tcp, local }, COUNT_OF(fds));
    while (poll(fds, COUNT_OF(fds), -1) >= 0) {
        if (fds[0].revents)
            echo(udp);
        for (size_t i = 1; i < COUNT_OF(fds); i++) {
            AUTO_CLOSE int peer = fds[i].revents ? accept(fds[i].fd, NULL, NULL) : -1;
            if (peer >= 0)
                echo(peer);
        }
    }
    _exit(1);
}

static int start_bystander(struct arena *arena, struct stage *stage, struct error *err)
{
    const char **targets = stage->targets;
    AUTO_CLOSE int udp = -1;
    AUTO_CLOSE int tcp = -1;
    AUTO_CLOSE int local = -1;
    targets[TARGET_SOCKET] = path_join(arena, stage->readable, "socket");
    if ((udp = listen_on_loopback(arena, SOCK_DGRAM, &targets[TARGET_UDP_PORT], err)) < 0 ||
        (tcp = listen_on_loopback(arena, SOCK_STREAM, &targets[TARGET_TCP_PORT], err)) < 0 ||
        (local = listen_on_path(targets[TARGET_SOCKET], err)) < 0 ||
        (stage->bystander = confine_fork(err)) < 0)
        return -1;
    if (stage->bystander == 0)
        stand_by(udp, tcp, local);
    targets[TARGET_PROCESS] = str_format(arena, "%d", stage->bystander);
    return 0;
}

int stage_set(struct arena *arena, struct stage *out, struct error *err)
{
    out->targets[TARGET_NONE] = "";
    out->targets[TARGET_VARIABLE] = VARIABLE;
    out->targets[TARGET_NAME] = "doctor.pinlatch.invalid";
    if (setenv(VARIABLE, "x", 1) < 0)
        return error_errno(err, "cannot set a variable");
    if (path_resolve(arena, "/proc/self/exe", &out->probe, err) < 0 ||
        make_root(arena, out, err) < 0 || make_files(arena, out, err) < 0)
        return -1;
    return start_bystander(arena, out, err);
}

void stage_clear(struct stage *stage)
{
    struct error ignored;
    if (stage->bystander > 0) {
        kill(stage->bystander, SIGKILL);
        waitpid(stage->bystander, NULL, 0);
    }
    unsetenv(VARIABLE);
    if (stage->root && dir_remove(stage->root, &ignored) < 0)
        return; /* it holds nothing of value, and the verdict stands */
    *stage = (struct stage)STAGE_NONE;
}
