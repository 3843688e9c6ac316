/* The small records in our own state, which a crash or a full disk may have damaged. */
#include "trusted/monitor/known.c" /* NOLINT(bugprone-suspicious-include) */
#include "trusted/state/builds.c"  /* NOLINT(bugprone-suspicious-include) */

/* These private names are in use above. */
#undef RECORD_MAX
#define record_path denial_record_path
#define read_record read_denial_record
#include "trusted/state/denied.c" /* NOLINT(bugprone-suspicious-include) */
#undef read_record

#include "readers.h"

/* As the marks of secrets, a build and a denial. No field runs into the next, or into a path. */
void fuzz_state_records(struct str text)
{
    const char *file = fuzz_path(text);
    mark_list marks = { 0 };
    struct build build = { 0 };
    struct denial denial = { .kind = GRANT_READ };
    add_marks(arena, &marks, text);
    EACH(mark, marks)
        REQUIRE(is_variable_name(str_of(mark->name)) && strlen(mark->digest.hex) == SHA256_HEX_LEN);
    if (read_record(arena, file, &build))
        REQUIRE(str_starts(text, build.tree.value.hex) && !strchr(str_of(build.python).ptr, '/'));
    if (read_denial_record(arena, file, &denial))
        REQUIRE(!strchr(denial.value, '\n') && !strchr(str_of(denial.project).ptr, '\n'));
}
