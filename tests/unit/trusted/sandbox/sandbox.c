#include "unit.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/file.h"
#include "base/path.h"
#include "trusted/sandbox/backend.h"

static const struct sandbox_backend moving = { .confines = true, .moves_files = true };
static const struct sandbox_backend fixed = { .title = "this one", .confines = true };

static const char *real_folder(const char *name)
{
    const char *path;
    assert_ok(dir_make(scratch(name), 0700, &err));
    assert_ok(path_resolve(arena, scratch(name), &path, &err));
    return path;
}

TEST(a_back_end_says_where_code_is_found)
{
    const char *stored = real_folder("stored");
    const char *script = put_file(path_join(arena, stored, "main.py"), "");
    AUTO_PLAN struct sandbox_plan mounted = { .backend = &moving, .arena = arena };
    AUTO_PLAN struct sandbox_plan in_store = { .backend = &fixed, .arena = arena };
    assert_ok(sandbox_add_code(&mounted, stored, "/origin", &err));
    assert_ok(sandbox_add_code(&in_store, stored, "/origin", &err));

    assert_string_equal(sandbox_path_inside(&mounted, script), "/origin/main.py");
    assert_string_equal(sandbox_path_inside(&mounted, "/origin/main.py"), "/origin/main.py");
    assert_string_equal(sandbox_path_inside(&in_store, script), script);
    assert_string_equal(sandbox_path_inside(&in_store, "/origin/main.py"), script);
    assert_string_equal(sandbox_path_inside(&in_store, "/origin/data"), "/origin/data");
}

TEST(hosts_are_refused_where_they_cannot_be_held)
{
    assert_ok(sandbox_require_egress(sandbox_backend_for(SANDBOX_REQUIRED), "", &err));
    assert_fails(sandbox_require_egress(&fixed, "hold it", &err), "this one cannot hold it");
    assert_true(err.refusal && err.reason == ERR_CANNOT_ENFORCE);
}

static const struct sandbox_backend *after(const struct sandbox_backend *failed,
                                           enum sandbox_need need, enum error_reason reason)
{
    struct error obstacle = { .text = "denied" };
    error_set(&err, "too weak");
    err.reason = reason;
    return sandbox_fall_back(failed, need, &obstacle, &err);
}

TEST(only_a_lack_leads_to_a_weaker_back_end)
{
    const struct sandbox_backend *strongest = sandbox_backend_for(SANDBOX_REQUIRED);
    const struct sandbox_backend *weaker = backend_after(strongest);
    assert_ptr_equal(after(weaker, SANDBOX_PREFERRED, ERR_CANNOT_ENFORCE),
                     sandbox_backend_for(SANDBOX_UNWANTED));
    assert_null(after(strongest, SANDBOX_PREFERRED, ERR_OTHER));
    assert_null(after(weaker, SANDBOX_PREFERRED, ERR_OTHER));
    assert_null(after(weaker, SANDBOX_REQUIRED, ERR_CANNOT_ENFORCE));
    assert_contains(err.text, "(denied), and too weak");
    assert_true(err.refusal);
}

TEST(a_child_that_cannot_start_says_why)
{
    AUTO_SANDBOX struct sandbox sandbox = SANDBOX_CLOSED;
    AUTO_CLOSE int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);
    int stdio[] = { nothing, nothing, nothing };
    struct sandbox_plan plan = { sandbox_backend_for(SANDBOX_UNWANTED), arena,
                                 .program = "/bin/sh" };
    strv_add(arena, &plan.argv, "sh");
    assert_ok(sandbox_start(&sandbox, &plan, stdio, &err));
    sandbox_close(&sandbox);

    plan.program = repeat("/absent", 500); /* more than an error holds */
    assert_fails(sandbox_start(&sandbox, &plan, stdio, &err), "cannot run /absent/absent");
}
