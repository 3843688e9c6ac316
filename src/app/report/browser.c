#include "app/report/browser.h"

#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/str.h"

/* $BROWSER is a list of commands, in which %s stands for the address. The first is taken. No shell
 * reads it, since the address is a server's choice. */
static struct strv command_for(struct arena *arena, const char *url)
{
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
            strv_add(arena, &argv, str_is(word, "%s") ? url : str_dup(arena, word));
    }
    if (argv.len && !placed)
        strv_add(arena, &argv, url);
    return argv;
}

bool browser_open(const char *url)
{
    AUTO_ARENA struct arena scratch = { 0 };
    struct strv argv = command_for(&scratch, url);
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    sigset_t all;
    pid_t pid;
    if (!argv.len)
        return false;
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
