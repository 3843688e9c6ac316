/* Compiling a frozen Python tree. Without this, each start would compile every module again. */
#include "base/file.h"
#include "trusted/launch/venv.h"
#include "trusted/python/programs.h"
#include "trusted/source/freeze.h"

int pypi_compile(struct freezing *f, struct error *err)
{
    const struct places *places = f->launch->subject->places;
    const struct limits *limits = &f->launch->limits;
    struct digest compiled = build_find_compiled(places, &f->frozen.tree, f->frozen.python);
    if (f->is_for_skill ||
        (compiled.state == DIGEST_KNOWN && store_verify(places, limits, &compiled, err) == 0))
        return 0;

    /* With -I and -S, Python loads nothing from the tree or from what a build left in its home. */
    struct installer compiler = { .doing = "compiling its modules",
                                  .folder = f->installer.folder,
                                  .may_go_unconfined = f->installer.may_go_unconfined };
    const char *folder = freezing_path(f, "compiled");
    strv_add_all(f->arena, &compiler.argv,
                 WORDS(f->installer.python, "-I", "-S", "-B", "-c", COMPILE_PY,
                       "../compiled/" VENV_COMPILED_FILE));
    if (dir_remove(folder, err) < 0 || dir_make(folder, 0700, err) < 0)
        return -1;
    if (installer_run(f->arena, f->launch, &compiler, err) < 0)
        return -1;
    if (store_import(places, limits, folder, &compiled, err) < 0)
        return -1;
    return build_record_compiled(places, &f->frozen.tree, f->frozen.python, &compiled, err);
}
