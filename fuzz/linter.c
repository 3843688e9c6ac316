#include "linter.h"

#include "fuzz.h"

struct linter *fuzz_linter(void)
{
    static const struct catalog no_tools;
    static const struct lint_context context = { .name = "notes", .own = &no_tools };
    static struct arena own;
    static struct linter *linter;
    if (!linter)
        REQUIRE(linter_new(&own, &context, &linter, &err) == 0);
    return linter;
}
