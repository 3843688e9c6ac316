#include "linter.h"

#include "fuzz.h"

struct linter *fuzz_linter(void)
{
    static const struct catalog no_tools;
    static const struct lint_context context = { .name = "notes", .own = &no_tools };
    static struct arena own;
    static struct linter *linter;
    static size_t uses;
    if (uses++ % 256 == 0) {
        arena_free(&own);
        REQUIRE(linter_new(&own, &context, &linter, &err) == 0);
    }
    return linter;
}
