#include "unit.h"

#include "confined/syntax/syntax.h"

extern void *(*ts_current_malloc)(size_t size);

static jmp_buf exhaustion;

static void give_up(void)
{
    longjmp(exhaustion, 1);
}

TEST(tree_sitter_runs_out_of_memory_as_an_arena_does)
{
    ts_tree_delete(syntax_parse(tree_sitter_toml(), STR("a = 1\n")));
    arena_on_exhaustion(give_up);
    if (!setjmp(exhaustion))
        fail_msg("it got %p", ts_current_malloc(SIZE_MAX));
    arena_on_exhaustion(NULL);
}
