/* Linked into the programs that scripts/coverage builds, in place of LLVM's own start-up and exit.
 *
 * A confined process cannot open a file to leave its counts in, and many are killed. So each
 * program maps PROGRAM.counts as it starts, and counts there. The mapping outlives fork and
 * seccomp. With PINLATCH_COVERAGE=start it only makes that file, and with =end it only writes
 * PROGRAM.profraw. */
#include <fcntl.h>
#include <limits.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

char *__llvm_profile_begin_counters(void);
char *__llvm_profile_end_counters(void);
void __llvm_profile_set_filename(const char *name);
int __llvm_profile_write_file(void);

__attribute__((visibility("hidden"))) int __llvm_profile_runtime;
__attribute__((visibility("hidden"))) intptr_t __llvm_profile_counter_bias;

static const char *beside_program(const char *suffix)
{
    static char path[PATH_MAX];
    ssize_t len = readlink("/proc/self/exe", path, sizeof(path) - 16);
    snprintf(path + (len < 0 ? 0 : len), 16, "%s", suffix);
    return path;
}

__attribute__((constructor(101))) static void map_counts(void)
{
    const char *step = getenv("PINLATCH_COVERAGE");
    char *counters = __llvm_profile_begin_counters();
    off_t size = __llvm_profile_end_counters() - counters;
    if (step && strcmp(step, "start") == 0)
        _exit(ftruncate(creat(beside_program(".counts"), 0666), size) != 0);

    int fd = open(beside_program(".counts"), O_RDWR | O_CLOEXEC);
    if (fd < 0)
        return;
    /* A library that the program loads has counters of its own, which do not fit. */
    char *map = lseek(fd, 0, SEEK_END) == size
                    ? mmap(NULL, (size_t)size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0)
                    : MAP_FAILED;
    close(fd);
    if (map == MAP_FAILED)
        return;
    if (step) {
        memcpy(counters, map, (size_t)size);
        __llvm_profile_set_filename(beside_program(".profraw"));
        _exit(__llvm_profile_write_file() != 0);
    }
    __llvm_profile_counter_bias = (intptr_t)map - (intptr_t)counters;
}
