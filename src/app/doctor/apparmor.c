#include "app/doctor/apparmor.h"

#include "base/path.h"

/* A profile names its program by a pattern, and root loads it. No path may add to either. */
static bool is_literal(const char *path)
{
    for (; *path; path++)
        if ((unsigned char)*path < ' ' || strchr("\"\\*?[]{}^\x7f", *path))
            return false;
    return true;
}

int doctor_apparmor_profile(struct arena *arena, const char **out, struct error *err)
{
    const char *self;
    if (path_resolve(arena, "/proc/self/exe", &self, err) < 0)
        return -1;
    if (!is_literal(self))
        return error_set(
            err, "AppArmor would read %s as a pattern; move pinlatch to a plainer path", self);
    *out = str_format(arena,
                      "# Lets pinlatch make the user namespaces of its sandbox where AppArmor "
                      "restricts them, as on\n"
                      "# Ubuntu 24.04. It confines nothing. bubblewrap inherits it, and so does a "
                      "server that is run with\n"
                      "# --no-sandbox; inside the sandbox, seccomp denies further namespaces.\n"
                      "#\n"
                      "# Whoever can replace the program named below gets the same permission.\n"
                      "\n"
                      "abi <abi/4.0>,\n"
                      "include <tunables/global>\n"
                      "\n"
                      "profile pinlatch \"%s\" flags=(unconfined) {\n"
                      "  userns,\n"
                      "\n"
                      "  include if exists <local/pinlatch>\n"
                      "}\n",
                      self);
    return 0;
}
