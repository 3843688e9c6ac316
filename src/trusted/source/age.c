#include "trusted/source/age.h"

#include <time.h>

#include "core/source/version.h"

int64_t age_cutoff(size_t min_age)
{
    return GREATER((time(NULL) * SECONDS - (int64_t)min_age) * 1000, 0);
}

bool age_is_waived(struct arena *arena, enum source_kind registry, const char *text,
                   struct package *named)
{
    bool is_npm = registry == SOURCE_NPM;
    struct str line = str_trim(str_until(str_of(text), ";"));
    struct str name = str_head(line, 1 + str_until(str_from(line, 1), "@<>=!~ (").len);
    struct str version = str_trim(str_from(line, name.len));
    if (!str_starts(version, is_npm ? "@" : "=="))
        return false;
    version = str_from(version, is_npm ? 1 : 2);
    version = str_trim(str_from(version, str_starts(version, "=")));
    *named = (struct package){ is_npm ? PACKAGE_NPM : PACKAGE_PYPI,
                               requirement_package(arena, registry, str_dup(arena, name)),
                               .is_asked = true };
    named->version = version_normalised(arena, named->kind, version);
    return named->version;
}

int age_explain(const struct freezing *f, struct error *err)
{
    error_suffix(err, "the policy's `min_age` allows only releases that are known to be %s old",
                 unit_format(UNIT_TIME, f->min_age).text);
    return error_advise(err, "wait, or name that package at an exact version");
}
