/* The scan worker. Each request is one file, and no request leaves anything behind. */
#include "core/message/role.h"
#include "base/os/os.h"
#include "confined/scan/scan.h"

static int answer_scan(void *context, struct arena *arena, const void *request, void *reply,
                       struct error *err)
{
    struct scan_reply *out = reply;
    (void)context;
    if (scan_file(arena, request, &out->scan, err) < 0)
        out->fault = str_dup(arena, str_of(err->text));
    return 0;
}

static int answer_imports(void *context, struct arena *arena, const void *request, void *reply,
                          struct error *err)
{
    (void)context;
    (void)err;
    scan_imports(arena, request, reply);
    return 0;
}

static int run_scan(struct role_start *start, struct error *err)
{
    static const struct request_row rows[] = {
        { .request = &scan_input_shape, .reply = &scan_reply_shape, .answer = answer_scan },
        { .request = &imports_request_shape,
          .reply = &imports_reply_shape,
          .answer = answer_imports },
        { 0 },
    };
    os_keep_freed_memory();
    return channel_serve(start->channel, &(struct responder){ .rows = rows }, err);
}

const struct role scan_role = { "scan", CONFINE_DESCRIPTORS, .run = run_scan };
