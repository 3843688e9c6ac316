#include "trusted/launch/process.h"

#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"
#include "base/path.h"
#include "trusted/evidence/events.h"
#include "trusted/launch/program.h"

#define TICK 250
#define SAID_MAX (64 * KIB)
#define HOST_ROUNDS_MAX 3 /* the index, its files, and where those redirect to */

/* HOST:PORT of an http or https URL, and the URL without its credentials. */
static int split_url(struct arena *arena, struct str url, const char **host, const char **clean,
                     struct error *err)
{
    bool secure = str_starts(url, "https://");
    struct str rest = url_after_scheme(url);
    struct str authority = STR("");
    struct host_rule rule;
    if (!secure && !str_starts(url, "http://"))
        return error_set(err, "an index must be an http or https URL");
    /* The URL goes into files of settings, where a line's end would start a setting of its own. */
    if (bytes_mix(url) & BYTE_CONTROL || str_until(url, "\n\t").len < url.len)
        return error_set(err,
                         "the URL of an index holds a line's end or another control character");
    str_next(&rest, '/', &authority);
    const char *at = authority.len ? memrchr(authority.ptr, '@', authority.len) : NULL;
    authority = str_from(authority, at ? (size_t)(at - authority.ptr) + 1 : 0);
    bool has_port = str_find(authority, STR(":")) && !str_ends(authority, "]");
    const char *place = str_dup(arena, authority);
    const char *text = str_format(arena, "%s%s", place, has_port || secure ? "" : ":80");
    if (host_rule_parse(str_of(text), &rule, err) < 0)
        return error_prefix(err, "the configured index");
    *host = host_rule_text(arena, &rule);
    *clean = str_format(arena, "http%s://%s/%s", secure ? "s" : "", place, str_dup(arena, rest));
    return 0;
}

int installer_allow_index(struct arena *arena, struct installer *installer, struct str url,
                          const char **clean, struct error *err)
{
    const char *host;
    if (split_url(arena, url, &host, clean, err) < 0)
        return -1;
    strv_add_once(arena, &installer->egress.hosts, host);
    strv_add_once(arena, &installer->egress.trusted, host);
    return 0;
}

/* With no egress the installer needs the proxy itself, and can be held only to ports. */
static int plan_direct_network(struct arena *arena, const struct installer *installer,
                               struct sandbox_plan *plan, struct error *err)
{
    const struct egress_setup *egress = &installer->egress;
    const char *const proxies[][2] = { { "https_proxy", egress->https_proxy },
                                       { "http_proxy", egress->http_proxy } };
    struct strv hosts = strv_copy(arena, &egress->hosts);
    const char *host;
    const char *clean;
    if (installer->runs_scripts &&
        sandbox_require_egress(plan->backend, "keep install scripts off the network", err) < 0)
        return -1;
    for (size_t i = 0; i < COUNT_OF(proxies); i++) {
        if (str_of(proxies[i][1]).len &&
            split_url(arena, str_of(proxies[i][1]), &host, &clean, err) == 0) {
            strv_add(arena, &hosts, host);
            environment_set(plan, proxies[i][0], proxies[i][1]);
        }
    }
    environment_set(plan, "no_proxy", str_of(egress->no_proxy).ptr);
    EACH(granted, hosts)
        strv_add_once(arena, &plan->direct_ports, strrchr(*granted, ':') + 1);
    return 0;
}

static int make_plan(struct process *process, const void *context, struct sandbox_plan *plan,
                     struct error *err)
{
    const struct installer *installer = context;
    const struct subject *subject = process->launch->subject;
    struct arena *arena = &process->arena;
    const char *work = sandbox_place(plan, installer->folder, SANDBOX_OWN "/work");
    struct program program;
    process->is_installer = true;
    plan->home = plan->tmp = work;
    if (program_resolve(arena, subject, &installer->argv, &program, err) < 0)
        return -1;
    /* npm is a script in bin/ of its package, and uv is one file. */
    if (program.own && !view_is_system(program.own))
        strv_add(arena, &program.folders,
                 program.own == program.path ? program.own
                                             : path_parent(arena, path_parent(arena, program.own)));
    if (installer->python) {
        struct program python;
        struct strv argv = { 0 };
        strv_add(arena, &argv, installer->python);
        if (program_resolve(arena, subject, &argv, &python, err) < 0)
            return -1;
        strv_add_all(arena, &program.folders, python.folders.at);
        strv_add_all(arena, &program.argv, WORDS("--python", python.path));
    }
    if (surround(&program, plan, err) < 0 || surround_with_certificates(plan, err) < 0)
        return -1;
    EACH(path, installer->shown)
        if (view_grant(arena, &plan->view, MOUNT_READ, *path, err) < 0)
            return -1;
    if (sandbox_show(plan, MOUNT_WRITE, installer->folder, work, err) < 0)
        return -1;
    if (installer->npm_cache && !installer->runs_scripts) {
        const char *cache = sandbox_place(plan, installer->npm_cache, SANDBOX_OWN "/cache");
        if (sandbox_show(plan, MOUNT_WRITE, installer->npm_cache, cache, err) < 0)
            return -1;
        environment_set(plan, "npm_config_cache", cache);
    }
    if (!sandbox_has_egress(plan->backend) && plan_direct_network(arena, installer, plan, err) < 0)
        return -1;
    plan->cwd = path_join(arena, work, "tree");
    plan->may_fork = true;
    plan->may_set_id = installer->may_set_id;
    environment_set(plan, "HOME", work);
    EACH(variable, installer->variables)
        environment_set(plan, str_dup(arena, variable_name(*variable)), strchr(*variable, '=') + 1);
    sandbox_hide_private(plan, subject->places->state, subject->places->home);
    return 0;
}

/* Beyond `max` the older half goes, since the cause of a failure comes last. */
static void read_output(int *fd, struct buf *said, size_t max)
{
    char bytes[16 * KIB];
    ssize_t len = read(*fd, bytes, sizeof(bytes));
    if (len == 0 || (len < 0 && errno != EAGAIN))
        fd_close(fd);
    if (said->len > max) {
        memmove(said->ptr, said->ptr + said->len - max / 2, max / 2);
        said->len = max / 2;
    }
    buf_add(said, (struct str){ bytes, len > 0 ? (size_t)len : 0 });
}

static int await(const struct launch *launch, const struct installer *installer,
                 struct process *process, struct buf *said, struct error *err)
{
    int64_t began = clock_now();
    struct buf *output = installer->output ? installer->output : said;
    output->len = 0;
    fd_close(&process->input);
    while (process->output >= 0 || process->errors >= 0 || !process_wait(process, TICK)) {
        AUTO_ARENA struct arena scratch = { 0 };
        struct pollfd fds[] = { { process->output, POLLIN, 0 },
                                { process->errors, POLLIN, 0 },
                                { process_denials_fd(process), POLLIN, 0 } };
        if (clock_now() - began > (int64_t)launch->limits.install)
            return error_set(err, "it took longer than the `install` limit of %s",
                             unit_format(UNIT_TIME, launch->limits.install).text);
        if (launch->progress)
            launch->progress(str_format(&scratch, "%s: %s (%ds)", launch->subject->name,
                                        installer->doing, (int)((clock_now() - began) / SECONDS)));
        if (poll(fds, COUNT_OF(fds), TICK) < 0 && errno != EINTR)
            return error_errno(err, "poll");
        if (fds[0].revents)
            read_output(&process->output, output, output == said ? SAID_MAX : SIZE_MAX);
        if (output->len > launch->limits.buffers)
            return error_set(err, "it wrote more than the `buffers` limit of %s",
                             unit_format(UNIT_BYTES, launch->limits.buffers).text);
        if (fds[1].revents)
            read_output(&process->errors, said, SAID_MAX);
        process_drain_denials(process);
    }
    if (process_status(process) != 0)
        return error_set(err, "%s", process_ending(said->arena, process));
    return 0;
}

static int begin(struct arena *arena, const struct launch *launch,
                 const struct installer *installer, struct process *out, struct error *err)
{
    struct start start = { make_plan, installer, installer->egress,
                           installer->may_go_unconfined ? SANDBOX_PREFERRED : SANDBOX_REQUIRED };
    if (dir_make(path_join(arena, installer->folder, "tree"), 0700, err) < 0)
        return -1;
    return process_start(launch, &start, out, err);
}

int installer_start(struct arena *arena, const struct launch *launch,
                    const struct installer *installer, struct process *out, struct error *err)
{
    if (begin(arena, launch, installer, out, err) < 0)
        return -1;
    struct pollfd output = { out->output, POLLIN, 0 };
    if (poll(&output, 1, (int)LESSER(launch->limits.install, (size_t)INT_MAX)) > 0 &&
        output.revents & POLLIN)
        return 0;
    return error_set(err, "%s failed: it did not start", installer->doing);
}

/* With `may_repeat`, the caller answers a failure by allowing the hosts in `denied` and running the
 * step again. To ask for those was then no refusal, and the next run records the outcome. */
static int run_step(struct arena *arena, const struct launch *launch, struct installer *installer,
                    bool may_repeat, struct error *err)
{
    AUTO_PROCESS struct process process = PROCESS_NONE;
    struct buf said = { .arena = arena };
    installer->denied = (struct strv){ 0 };
    if (begin(arena, launch, installer, &process, err) < 0)
        return -1;
    process.denials.defers_hosts = may_repeat;
    int status = await(launch, installer, &process, &said, err);
    process_stop(&process, 0);
    EACH(host, process.denials.hosts)
        strv_add(arena, &installer->denied, str_dup(arena, str_of(*host)));
    if (status == 0 || !installer->denied.len)
        EACH(record, process.denials.deferred)
            record_egress(launch->log, record);
    if (launch->progress)
        launch->progress(NULL);
    installer->said = buf_str(&said).ptr;
    if (status == 0)
        return 0;
    if (installer->denied.len)
        error_suffix(err, "it may reach only your configured index, and asked for %s",
                     strv_join(arena, &installer->denied, ", "));
    err->detail = installer->said;
    return error_prefix(err, "%s failed", installer->doing);
}

int installer_run(struct arena *arena, const struct launch *launch, struct installer *installer,
                  struct error *err)
{
    return run_step(arena, launch, installer, false, err);
}

bool installer_said(const struct error *err, const char *text)
{
    return err->detail && strstr(err->detail, text);
}

int installer_download(struct arena *arena, const struct launch *launch,
                       struct installer *installer, struct error *err)
{
    for (int round = 1; run_step(arena, launch, installer, round < HOST_ROUNDS_MAX, err) < 0;
         round++) {
        if (!installer->denied.len || round == HOST_ROUNDS_MAX)
            return -1;
        EACH(host, installer->denied)
            strv_add_once(arena, &installer->egress.hosts, *host);
    }
    return 0;
}
