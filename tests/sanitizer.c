/* Linked into the sanitized programs, so that no report goes unnoticed.
 *
 * A report on stderr is lost if a test does not look there, and `log_path` is no use to a confined
 * process, which cannot open a file. So each process maps one shared file as it starts, and copies
 * there whatever a sanitizer prints. The mapping outlives fork, close_range and seccomp.
 * scripts/test makes the file and fails unless it is still blank at the end. */
#include <fcntl.h>
#include <stdatomic.h>
#include <stddef.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

void __sanitizer_on_print(const char *text);
const char *__ubsan_default_options(void);

static _Atomic char *reports;
static size_t size;

__attribute__((constructor)) static void map_reports(void)
{
    int fd = open(REPORTS_PATH, O_RDWR | O_CLOEXEC);
    struct stat st;
    if (fd < 0)
        return;
    if (fstat(fd, &st) == 0) {
        void *map = mmap(NULL, (size_t)st.st_size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
        if (map != MAP_FAILED) {
            reports = map;
            size = (size_t)st.st_size;
        }
    }
    close(fd);
}

/* Each byte goes to the first place that is still zero, so processes need share no offset. */
__attribute__((no_sanitize("address", "undefined"))) void __sanitizer_on_print(const char *text)
{
    static size_t at;
    for (; *text && at < size; at++) {
        char blank = '\0';
        if (atomic_compare_exchange_strong(&reports[at], &blank, *text))
            text++;
    }
}

/* Compiled in, since clients start a server with few of their variables. */
const char *__ubsan_default_options(void)
{
    return "print_stacktrace=1";
}
