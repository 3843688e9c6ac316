/* summary.h: what each subject sent where, added up from the log's records. Memory grows with the
 * subjects and hosts, up to a bound, and not with the records. */
#pragma once

#include "app/log/log.h"
#include "core/message/meter.h"

/* Why a subject may have sent more than its sums. */
enum traffic_gap {
    GAP_UNSEEN,  /* it ran where its connections do not pass through us */
    GAP_UNSIZED, /* an earlier pinlatch recorded the run, without sizes */
    GAP_KILLED,  /* the run was killed, and its last moments are not recorded */
    TRAFFIC_GAPS
};

struct host_summary {
    const char *host;
    int64_t port; /* 0 for a look-up, or for several */
    bool is_inbound, is_installer;
    bool is_counted, is_unsized; /* some of its records have sizes; some have none */
    struct meter_counts counts;
    int64_t refusals;
};

struct subject_summary {
    const char *name;
    int64_t calls, refusals;
    int64_t gaps[TRAFFIC_GAPS]; /* counts of runs */
    bool is_counted;            /* in some run */
    struct strv packages;       /* each as npm:NAME@VERSION */
    VEC(struct host_summary) hosts;
};

/* What the records so far say of the run that is being read. */
struct run_reading {
    bool has_gap[TRAFFIC_GAPS];
    bool is_counted, has_ended;
    size_t subject; /* its number, counted from 1; 0 until the run has started something */
    struct timestamp last;
};

/* Start as { .request = request }. */
struct summary {
    const struct log_request *request;
    VEC(struct subject_summary) subjects;
    struct hashmap subject_numbers, host_numbers; /* counted from 1 */
    struct run_reading run;
    int64_t pruned, damaged;
    struct hashmap faults; /* each run's part of `damaged`, by its id */

    /* Damaged runs that a person has seen. Their records are still added up. */
    int64_t acknowledged;
};

/* Give it each record of a run, in order, and then end the run. */
void summary_add(struct summary *summary, const struct json *record);
void summary_end_run(struct summary *summary, bool is_in_progress);

/* Sorts, and drops the subjects with nothing to say. Nothing can be added afterwards. */
void summary_finish(struct summary *summary);

/* All of that, for the whole log. Damage is counted, and with `reports_damage` also printed. */
MUST_USE int summary_read(struct summary *summary, bool reports_damage, struct error *err);

/* summary_report.c */

void summary_render(const struct summary *summary, struct screen *screen);
void summary_write(const struct summary *summary, struct json_writer *w);

/* A line for each reason why the log may not show all that was sent. */
void summary_render_gaps(const struct summary *summary, struct screen *screen);
