/* Preloaded into the unchanged program, this makes one chosen call fail.
 *
 * FAULT_PLAN names a file that holds a `struct plan`. It is mapped at the start, since the mapping
 * outlives fork and seccomp. Each process counts its own calls, so that a call keeps its number
 * however the processes are scheduled. Programs that pinlatch starts are left alone. */
#undef _FORTIFY_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#define PROCESSES_MAX 256

/* tests/e2e/support/faults.js has these two as well. */
enum kind { ALLOCATION, WRITE, SYNC, RENAME, KINDS };

struct plan {
    uint32_t process, kind, number; /* of the call that fails; none has the number 0 */
    _Atomic uint32_t fired, forks;
    _Atomic uint32_t calls[PROCESSES_MAX][KINDS];
};

static struct plan *plan;
static uint32_t process, child;

static void before_fork(void)
{
    child = ++plan->forks;
}

static void in_child(void)
{
    process = child;
}

__attribute__((constructor)) static void map_plan(void)
{
    const char *path = getenv("FAULT_PLAN");
    int fd = path ? open(path, O_RDWR | O_CLOEXEC) : -1;
    void *map = mmap(NULL, sizeof(*plan), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (map == MAP_FAILED || pthread_atfork(before_fork, NULL, in_child) != 0)
        abort();
    close(fd);
    unsetenv("LD_PRELOAD");
    plan = map;
}

static bool fails(enum kind kind, int code)
{
    if (!plan || process >= PROCESSES_MAX || ++plan->calls[process][kind] != plan->number ||
        process != plan->process || kind != plan->kind)
        return false;
    plan->fired = true;
    errno = code;
    return true;
}

#define REAL(name)                                                                                 \
    ({                                                                                             \
        static __typeof__(&name) real;                                                             \
        real ? real : (real = (__typeof__(&name))dlsym(RTLD_NEXT, #name));                         \
    })

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): the C library's are reserved
void *malloc(size_t size)
{
    return fails(ALLOCATION, ENOMEM) ? NULL : REAL(malloc)(size);
}

void *calloc(size_t count, size_t size)
{
    return fails(ALLOCATION, ENOMEM) ? NULL : REAL(calloc)(count, size);
}

void *realloc(void *old, size_t size)
{
    return fails(ALLOCATION, ENOMEM) ? NULL : REAL(realloc)(old, size);
}

/* Half of the bytes get through first, as when a disk fills up. */
ssize_t write(int fd, const void *bytes, size_t len)
{
    if (!fails(WRITE, ENOSPC))
        return REAL(write)(fd, bytes, len);
    REAL(write)(fd, bytes, len / 2);
    errno = ENOSPC;
    return -1;
}

int fsync(int fd)
{
    return fails(SYNC, EIO) ? -1 : REAL(fsync)(fd);
}

int fdatasync(int fd)
{
    return fails(SYNC, EIO) ? -1 : REAL(fdatasync)(fd);
}

int rename(const char *from, const char *to)
{
    return fails(RENAME, EIO) ? -1 : REAL(rename)(from, to);
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
