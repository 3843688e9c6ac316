#include "trusted/sandbox/linux/handover.h"

#include <errno.h>
#include <unistd.h>

#include "base/file.h"

void handover_fail(int report, const struct error *err)
{
    struct error copy = *err;
    copy.detail = NULL; /* it would point into this process */
    _exit(fd_write_all(report, (struct str){ (const char *)&copy, sizeof(copy) }) < 0 ? 126 : 127);
}

bool handover_failure(int report, struct error *err)
{
    struct error failure;
    if (fd_read_exactly(report, &failure, sizeof(failure)) < 0)
        return false;
    *err = failure;
    return true;
}
