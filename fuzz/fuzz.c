/* usage: fuzzer --target=NAME [LIBFUZZER'S ARGUMENTS]
 *
 * One program holds every target, since each would take seconds to link. */
#include "fuzz.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/file.h"
#include "base/json/json.h"
#include "trusted/state/places.h"

int LLVMFuzzerInitialize(const int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

struct target {
    const char *name;
    void (*run)(struct str input);
};

static struct arena input_arena, run_arena;
static VEC(struct target) targets;
static const struct target *chosen;

struct arena *const arena = &input_arena;
struct error err;

void fuzz_register(const char *name, void (*run)(struct str input))
{
    VEC_ADD(&run_arena, &targets, { name, run });
}

void fuzz_fail(const char *file, int line, const char *promise)
{
    fprintf(stderr, "%s:%d: broken: %s\nthe last error was: %s\n", file, line, promise, err.text);
    abort();
}

struct str fuzz_exact(struct str bytes)
{
    return bytes.len ? (struct str){ memcpy(arena_alloc(arena, bytes.len), bytes.ptr, bytes.len),
                                     bytes.len }
                     : bytes;
}

int fuzz_file(struct str bytes)
{
    static int fd = -1;
    if (fd < 0)
        fd = memfd_create("input", MFD_CLOEXEC);
    REQUIRE(ftruncate(fd, 0) == 0 && lseek(fd, 0, SEEK_SET) == 0);
    REQUIRE(fd_write_all(fd, bytes) == 0 && lseek(fd, 0, SEEK_SET) == 0);
    return fd;
}

const char *fuzz_path(struct str bytes)
{
    return str_format(arena, "/proc/self/fd/%d", fuzz_file(bytes));
}

int fuzz_sink(void)
{
    int fd = memfd_create("output", MFD_CLOEXEC);
    REQUIRE(fd >= 0);
    return fd;
}

struct str fuzz_sunk(int fd)
{
    size_t len = (size_t)lseek(fd, 0, SEEK_END);
    char *bytes = arena_alloc(arena, len + 1);
    REQUIRE(pread(fd, bytes, len, 0) == (ssize_t)len && close(fd) == 0);
    return (struct str){ bytes, len };
}

const struct json *fuzz_json_of(struct str text)
{
    static const struct json_limits limits = { .nesting = 64, .values = SIZE_MAX };
    struct json *document;
    return json_read(arena, text, &limits, &document, &err) == 0 ? document : NULL;
}

static const char *no_variable(const void *context, const char *name)
{
    (void)context, (void)name;
    return NULL;
}

const struct subject *fuzz_subject_at_home(void)
{
    static const struct places places = { "/home/user/app", "/home/user", "/nowhere/state",
                                          .user_pins = "/nowhere/config/pins" };
    static const struct subject subject = {
        &places, "notes", .state = "/nowhere/state/notes",
        .machine = { "/home/user", "/home/user/app", .variable = no_variable, .plugin = "/nowhere" }
    };
    return &subject;
}

void fuzz_choose(struct str input, fuzz_reader *const *readers, size_t count)
{
    if (input.len)
        readers[(unsigned char)(input.ptr[0] - 'a') % count](str_from(input, 1));
}

int LLVMFuzzerInitialize(const int *argc, char ***argv)
{
    EACH(target, targets)
        if (*argc > 1 &&
            strcmp((*argv)[1], str_format(&run_arena, "--target=%s", target->name)) == 0)
            chosen = target;
    if (chosen)
        return 0;
    fputs("the first argument must be one of:\n", stderr);
    EACH(target, targets)
        fprintf(stderr, "  --target=%s\n", target->name);
    exit(2);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    err = (struct error){ 0 };
    chosen->run((struct str){ (const char *)data, size });
    arena_free(arena);
    return 0;
}
