/* The root scripts of web frameworks, whose text does not show that they load the application. */
#include "base/file.h"
#include "base/path.h"
#include "trusted/infer/infer.h"

/* Names are relative to the application's top, and spaces separate them. */
static const struct framework {
    const char *script;
    const char *sign; /* a file that tells it from any other script of that name */
    const char *code; /* NULL for every Python module and package at the top */
    const char *data; /* what it writes as it starts */
} frameworks[] = {
    { "artisan", "bootstrap/app.php",
      "app bootstrap/app.php bootstrap/providers.php config routes lang resources vendor "
      "database/factories database/migrations database/seeders composer.json composer.lock",
      "storage bootstrap/cache" },
    { "bin/console", "config/bundles.php",
      "config migrations src templates translations vendor composer.json composer.lock", "var" },
    { "bin/rails", "config/application.rb", "app config lib vendor config.ru Gemfile Gemfile.lock",
      "log tmp" },
    { "manage.py", "manage.py", NULL, "" },
};

static void add_existing(struct arena *arena, const char *top, const char *names, struct strv *out)
{
    for (struct str rest = str_of(names), name; str_next(&rest, ' ', &name);) {
        const char *path = path_join(arena, top, str_dup(arena, name));
        if (file_exists(path))
            strv_add(arena, out, path);
    }
}

/* A package, or a folder of packages such as apps/. */
static bool holds_python(struct arena *arena, const char *folder, size_t depth)
{
    struct strv names = { 0 };
    struct error ignored;
    if (file_is_regular(path_join(arena, folder, "__init__.py")))
        return true;
    if (depth && dir_list(arena, folder, &names, &ignored) == 0)
        EACH(name, names)
            if (holds_python(arena, path_join(arena, folder, *name), depth - 1))
                return true;
    return false;
}

static void add_python(struct arena *arena, const char *top, struct strv *out)
{
    struct strv names = { 0 };
    struct error ignored;
    if (dir_list(arena, top, &names, &ignored) < 0)
        return;
    EACH(name, names) {
        const char *path = path_join(arena, top, *name);
        if (**name != '.' && strcmp(*name, "node_modules") != 0 &&
            (str_ends(str_of(*name), ".py") || holds_python(arena, path, 1)))
            strv_add(arena, out, path);
    }
}

bool infer_application(struct arena *arena, const char *script, struct application *out)
{
    for (const struct framework *row = frameworks; row < frameworks + COUNT_OF(frameworks); row++) {
        struct str top = str_of(script);
        if (!str_ends(top, str_format(arena, "/%s", row->script)))
            continue;
        *out = (struct application){ .top = str_dup(
                                         arena, str_head(top, top.len - strlen(row->script) - 1)) };
        if (!file_is_regular(path_join(arena, out->top, row->sign)))
            continue;
        if (row->code)
            add_existing(arena, out->top, row->code, &out->code);
        else
            add_python(arena, out->top, &out->code);
        add_existing(arena, out->top, row->data, &out->data);
        return true;
    }
    return false;
}
