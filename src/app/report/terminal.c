#include "app/report/terminal.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <strings.h>
#include <sys/ioctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "base/path.h"
#include "base/text.h"

#define DETAIL_LINES_MAX 20

static bool is_capable(FILE *stream)
{
    return isatty(fileno(stream)) && !str_is(str_of(getenv("TERM")), "dumb");
}

static struct winsize size_of(FILE *stream)
{
    struct winsize size = { 0 };
    if (ioctl(fileno(stream), TIOCGWINSZ, &size) < 0 || !size.ws_col || !size.ws_row)
        size = (struct winsize){ .ws_row = 24, .ws_col = 80 };
    return size;
}

struct screen terminal_screen(struct arena *arena, FILE *stream)
{
    return (struct screen){
        .out.arena = arena,
        .colour = is_capable(stream) && !str_of(getenv("NO_COLOR")).len,
        .width = isatty(fileno(stream)) ? GREATER(size_of(stream).ws_col, 40U) : 0,
    };
}

void terminal_print(struct screen *screen, FILE *stream)
{
    fwrite(buf_str(&screen->out).ptr, 1, screen->out.len, stream);
    fflush(stream);
    screen->out.len = 0;
}

static const char *pager_command(struct arena *arena)
{
    const char *chosen = getenv("PINLATCH_PAGER") ? getenv("PINLATCH_PAGER") : getenv("PAGER");
    if (chosen)
        return *chosen ? chosen : NULL;
    if (path_which(arena, "less", getenv("PATH")))
        return "less";
    return path_which(arena, "more", getenv("PATH")) ? "more" : NULL;
}

/* Returns whether the pager showed the text. Nobody may be asked to approve what was not shown. */
static bool run_pager(struct arena *arena, const char *command, struct str text, FILE *stream)
{
    const char *script = str_format(arena, "export LESS=\"${LESS-FX}\"' -R -+S'; %s", command);
    char *argv[] = { (char *)"sh", (char *)"-c", (char *)script, NULL };
    posix_spawn_file_actions_t actions;
    AUTO_CLOSE int read_end = -1;
    AUTO_CLOSE int write_end = -1;
    struct error ignored;
    pid_t pid;
    int status = -1;
    if (fd_pipe(&read_end, &write_end, &ignored) < 0)
        return false;
    if (posix_spawn_file_actions_init(&actions) != 0)
        return false;
    bool started = posix_spawn_file_actions_adddup2(&actions, read_end, STDIN_FILENO) == 0 &&
                   posix_spawn_file_actions_adddup2(&actions, fileno(stream), STDOUT_FILENO) == 0 &&
                   posix_spawn(&pid, "/bin/sh", &actions, NULL, argv, environ) == 0;
    posix_spawn_file_actions_destroy(&actions);
    if (!started)
        return false;
    void (*on_interrupt)(int) = signal(SIGINT, SIG_IGN); /* that key is the pager's for now */
    fd_close(&read_end);
    /* A reader who quits early has still been shown it. */
    bool fed = fd_write_all(write_end, text) == 0 || errno == EPIPE;
    fd_close(&write_end);
    waitpid(pid, &status, 0);
    signal(SIGINT, on_interrupt);
    return fed && status == 0;
}

void terminal_page(struct screen *screen, FILE *stream)
{
    AUTO_ARENA struct arena scratch = { 0 };
    struct str text = buf_str(&screen->out);
    const char *pager = is_capable(stream) ? pager_command(&scratch) : NULL;
    size_t lines = 0;
    for (size_t i = 0; i < text.len; i++)
        lines += text.ptr[i] == '\n';
    fflush(stream);
    if (pager && lines + 2 > size_of(stream).ws_row && run_pager(&scratch, pager, text, stream))
        screen->out.len = 0;
    terminal_print(screen, stream);
}

void terminal_progress(const char *text)
{
    AUTO_ARENA struct arena scratch = { 0 };
    struct str line = str_of(text_escaped(&scratch, str_of(text)));
    if (is_capable(stderr))
        fprintf(stderr, "\r\033[K%.*s", STR_ARG(text_clip(line, size_of(stderr).ws_col - 1U)));
}

bool terminal_is_there(void)
{
    return isatty(STDIN_FILENO);
}

static const char *read_answer(char *answer, int size)
{
    if (!fgets(answer, size, stdin)) {
        fputc('\n', stderr);
        return "";
    }
    answer[strcspn(answer, " \r\n")] = '\0';
    return answer;
}

bool terminal_confirm(const char *question)
{
    char room[64];
    fprintf(stderr, "%s [y/N] ", question);
    const char *answer = read_answer(room, sizeof(room));
    return strcasecmp(answer, "y") == 0 || strcasecmp(answer, "yes") == 0;
}

char terminal_choose(const char *question, const char *choices)
{
    char room[64];
    fprintf(stderr, "%s ", question);
    char first = (char)(read_answer(room, sizeof(room))[0] | 0x20);
    return (char)(strchr(choices, first) ? first : 0);
}

void terminal_error(const struct error *err)
{
    AUTO_ARENA struct arena scratch = { 0 };
    VEC(struct str) lines = { 0 };
    fprintf(stderr, "pinlatch: %s\n", message_shown(&scratch, err->text));
    for (struct str rest = str_of(err->detail), line; str_next(&rest, '\n', &line);)
        if (str_trim(line).len)
            VEC_ADD(&scratch, &lines, line);
    for (size_t i = lines.len - LESSER(lines.len, DETAIL_LINES_MAX); i < lines.len; i++)
        fprintf(stderr, "  | %s\n", text_escaped(&scratch, text_clip(lines.at[i], 300)));
}

void print_json(struct json_writer *w)
{
    fputs(json_line(w).ptr, stdout);
}

/* $BROWSER is a list of commands, in which %s stands for the address. The first is used. No shell
 * reads that command, since the address is a server's choice. */
bool browser_open(const char *url)
{
    AUTO_ARENA struct arena scratch = { 0 };
    struct strv argv = { 0 };
    struct str list = str_of(getenv("BROWSER"));
    struct str command = STR("");
    bool placed = false;
    if (!str_next(&list, ':', &command) &&
        (str_of(getenv("DISPLAY")).len || str_of(getenv("WAYLAND_DISPLAY")).len))
        command = STR("xdg-open");
    for (struct str word; str_next(&command, ' ', &word);) {
        placed |= str_is(word, "%s");
        if (word.len)
            strv_add(&scratch, &argv, str_is(word, "%s") ? url : str_dup(&scratch, word));
    }
    if (argv.len && !placed)
        strv_add(&scratch, &argv, url);
    if (!argv.len)
        return false;

    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    sigset_t all;
    pid_t pid;
    sigfillset(&all);
    posix_spawn_file_actions_init(&actions);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigdefault(&attributes, &all);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGDEF);
    for (int fd = 0; fd < 3; fd++)
        posix_spawn_file_actions_addopen(&actions, fd, "/dev/null", O_RDWR, 0);
    int status =
        posix_spawnp(&pid, argv.at[0], &actions, &attributes, (char *const *)argv.at, environ);
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    return status == 0;
}
