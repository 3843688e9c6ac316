/* A run's file in the evidence log, as `log verify`, `show`, `claims` and `export` read it. */
#include "fuzz.h"

#include "app/log/log.h"
#include "base/units.h"
#include "trusted/evidence/chain.h"

static void show_claim(void *screen, const struct claim *claim)
{
    render_claim(screen, claim);
}

static void check_moment(struct str text)
{
    int64_t moment;
    if (time_parse(text, &moment))
        time_format(moment);
}

FUZZ(log)
{
    struct screen screen = { .out.arena = arena };
    struct json_writer export = otlp_begin(arena);
    struct hash head = chain_origin();
    struct audited_run run = { .id = "run" };
    AUTO_LOGFILE struct logfile file = LOGFILE_CLOSED;
    struct str line;
    run.path = str_format(arena, "/proc/self/fd/%d", fuzz_file(input));
    REQUIRE(logfile_open(&file, run.path, 0, &err) == 0);
    while (logfile_next(&file, &line, &err) > 0) {
        struct json *record;
        line = fuzz_exact(line);
        chain_follow(&head, line);
        check_moment(record_peek(line, "event_time"));
        if (record_read(arena, line, &record, &err) < 0)
            break;
        run.records++;
        record_is_refusal(record);
        render_record(&screen, record);
        otlp_add(&export, line, record);
    }
    REQUIRE(claims_of_run(&run, show_claim, &screen, &err) == 0);

    struct json *request;
    REQUIRE(json_read(arena, otlp_end(&export), NULL, &request, &err) == 0);
    struct str shown = buf_str(&screen.out);
    for (size_t i = 0; i < shown.len; i++)
        REQUIRE((unsigned char)shown.ptr[i] >= ' ' || shown.ptr[i] == '\n');
}
