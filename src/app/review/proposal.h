/* proposal.h: a pin that might be approved, how it differs from the accepted pin, and its findings:
 * directives in its words, and code that does more than a skill declares. */
#pragma once

#include "core/finding/finding.h"
#include "core/pin/compare.h"
#include "core/pin/tree.h"
#include "trusted/launch/offer.h"
#include "trusted/launch/process.h"
#include "trusted/state/places.h"
#include "trusted/state/subject_data.h"

struct finding {
    struct lint_finding lint;
    struct item item;       /* all zero for a skill's */
    const char *capability; /* if it is one that a skill does not declare */
    bool is_new;            /* the accepted pin's text does not have it */
    bool was_served;        /* the accepted pin has it, and shows it to the model */
    bool in_signature;      /* --bare would not take it away */
    bool is_newly_waived;   /* by this proposal, whose file someone else may have written */
    bool is_open;           /* not waived, and its item is neither bare nor withheld */
};

/* What the scan sees in the files that have changed, and did not see in them before. It informs a
 * reviewer and holds nothing back: the sandbox is what limits a server. */
struct sightings {
    const struct pin *of;            /* the pin whose code was scanned; NULL if none was */
    const char *gap;                 /* why some files were not scanned, or NULL; not escaped */
    size_t files;                    /* how many changed files the scan was given */
    VEC(struct capability_use) uses; /* each file is relative to its folder of code */
};

struct proposal {
    const struct subject *subject;
    struct pin_state state;  /* all zero if there is no pin yet */
    const struct pin *start; /* the pin that it began as, or NULL */
    struct pin *pin;         /* what would be approved */
    bool local;
    bool releases;      /* an item may leave quarantine because the linter no longer objects */
    const char *reason; /* that was given for this approval, or NULL */
    bool is_as_filed;   /* it is the file that is accepted, so `reason` goes only into the log */

    /* For one of many that are approved together. */
    VEC(struct lint_neighbour) beside; /* those that have no file yet, for the linter */

    /* Set by propose_*(). */
    change_list changes;          /* from the accepted pin */
    change_list seen_items;       /* what a gateway saw, and is shown but not proposed */
    struct strv problems;         /* what cannot be pinned, and is left out; not escaped */
    VEC(struct finding) findings; /* see findings_lint() */
    struct catalog linted_items;  /* new, changed, bare or in quarantine; see findings_lint() */
    offer_list offers;            /* what it was denied; they change nothing */
    const char *unobserved;       /* why the server could not be listed, or NULL */
    struct catalog seen;          /* all that gateways saw, which an approval clears */
    bool differs;                 /* there is something for a person to look at */
    struct sightings sightings;   /* see propose_scanned() */
    struct {
        const char *folder; /* one that is not as an unaccepted pin has it, or NULL; not escaped */
        bool only_endings;
    } stray; /* see propose_as_filed() */
    const struct json *document;
    struct review_id id;
};

enum pin_choice {
    PIN_IN_FORCE, /* a local pin if there is one, else the file */
    PIN_LOCAL,
    PIN_SHARED,
    PIN_DEV, /* local, and goes on from a --dev approval if there is one */
    PIN_NEW, /* the subject must have no pin yet */
};

/* How the user agreed to a proposal. */
enum consent { CONSENT_PROMPT, CONSENT_YES, CONSENT_REVIEW_ID };

/* Whether a review puts the finding before the user: it holds something back, and is new. If
 * nothing differs, the old ones are what the user came for. */
static inline bool finding_is_due(const struct proposal *proposal, const struct finding *finding)
{
    return finding->is_open && finding->lint.level == LINT_QUARANTINE &&
           (finding->is_new || !proposal->differs);
}

/* A skill or a plugin cannot be approved in part, so none of these may stay open. */
static inline bool finding_blocks(const struct proposal *proposal, const struct finding *finding)
{
    return pin_is_folder(proposal->pin) && finding->is_open &&
           finding->lint.level == LINT_QUARANTINE;
}

/* Where it is, the rule, and the sentence, on one line. Not escaped. */
const char *finding_text(struct arena *arena, const struct finding *finding);

/* Starts from the subject's pin, or if it has none from an empty one. Amend `out->pin`, then call
 * propose_observed() or propose_unchanged(). */
MUST_USE int proposal_begin(struct arena *arena, const struct subject *subject,
                            enum pin_choice choice, struct proposal *out, struct error *err);

/* Whether `pin` would be started just as an honoured pin is, so that nobody need be asked first. */
bool proposal_launch_is_honoured(const struct proposal *proposal);

struct observing {
    bool confirmed; /* the user has agreed to this launch; else it is honoured, or a preview */
    bool dismiss;   /* propose nothing that was only seen in mid-session */
};

/* Starts the server, and proposes what it offers now. Call gather_code() first. New code that will
 * not run in a preview is proposed with the old words, and the gate holds that code to them. */
MUST_USE int propose_observed(struct arena *arena, const struct launch *launch,
                              struct observing observing, struct proposal *proposal,
                              struct error *err);

/* Proposes `pin` as it stands, and starts nothing. */
void propose_unchanged(struct arena *arena, struct proposal *proposal);

/* For a pin that is not accepted, and so is shown as its file has it: hashes its folders here, and
 * notes one that differs. It stores nothing. */
void propose_as_filed(struct arena *arena, const struct limits *limits, struct proposal *proposal);

/* sightings.c: scans the stored files that differ from the accepted pin's, in both versions. The
 * same code is not scanned a second time. */
void propose_scanned(struct arena *arena, const struct limits *limits, struct proposal *proposal);

/* Takes up the stored proposal `id`. Refuses if the pin has moved on since. */
MUST_USE int proposal_recall(struct arena *arena, const char *id, struct proposal *proposal,
                             struct error *err);

/* Records the approval, accepts the pin and writes it. */
MUST_USE int proposal_commit(const struct proposal *proposal, struct evidence *log,
                             enum consent consent, struct error *err);

/* Lints what is new in the proposal, and what is in quarantine. What was accepted and has not
 * changed is not linted again, or a better linter or a new neighbour would be a false alarm. */
MUST_USE int findings_lint(struct arena *arena, const struct limits *limits,
                           const struct lint_options *options, struct proposal *proposal,
                           struct error *err);

/* Applies the pin's waivers and settings: marks each finding, and puts items into quarantine or
 * takes them out. */
void findings_apply_settings(struct proposal *proposal);

/* The first finding that is open and more than a note, or NULL. `only_new` passes over a finding
 * that an earlier approval has already left in quarantine. */
const struct finding *findings_first_open(const struct proposal *proposal, bool only_new);

/* gather.c brings a proposal's code into the store: folders, packages, and a skill's scan. */
struct gathering {
    const char *update; /* as for freeze_resolve(); a skill's packages are resolved again */

    /* An approval fetches again what the store lacks or has damaged, which a preview refuses. And
     * only an approval may run install scripts with no sandbox. */
    bool approving;
    bool recalls; /* new packages may be those of a recent install; see fetched.h */

    /* For a skill. */
    bool fetch; /* packages may be resolved; else a change of them is only noticed */
    bool scripts;
    bool propose_folder, propose_hosts, propose_exec;
};

/* Copies the pin's code, as it is now, into the store, and sets the pin's digests. */
MUST_USE int gather_code(struct arena *arena, const struct launch *launch,
                         const struct gathering *how, struct pin *pin, struct error *err);

/* After gather_code(): scans the skill, proposes the grants that it needs, and gets its packages. A
 * new skill whose own packages cannot be had is proposed without them, and with a problem noted,
 * since much of the skill may work. */
MUST_USE int gather_skill(struct arena *arena, const struct launch *launch,
                          const struct gathering *how, struct proposal *proposal,
                          struct error *err);

/* Sees that the store has exactly the code that the pin names, and refuses if that cannot be had. A
 * skill is scanned again if it lacks packages, or if `distrust_scan` is set. */
MUST_USE int gather_exactly(struct arena *arena, const struct launch *launch, const struct pin *pin,
                            bool distrust_scan, struct error *err);

/* changes.c: how one pin differs from another, down to the lines of the code in the store. */
/* All changes from `old`, which may be NULL, to `new`. */
change_list pin_changes(struct arena *arena, const struct subject *subject, const struct pin *old,
                        const struct pin *new);

/* Only those of the code. A file's `before` and `after` are its text, if it is text. */
change_list code_changes(struct arena *arena, const struct subject *subject, const struct pin *old,
                         const struct pin *new);

/* A folder of code, or the installed packages, that two pins have in different versions. */
struct tree_change {
    const char *root;               /* "" for the packages */
    const struct digest *old, *new; /* `old` is NULL if the earlier pin has no such code */
    bool is_comparable;             /* the store has both; if not, `files` is empty */
    bool is_one_file;
    tree_differences files; /* of packages, only the server's own, if any version has changed */
};

typedef VEC(struct tree_change) tree_changes;

static inline const char *difference_path(const struct tree_difference *d)
{
    return (d->after ? d->after : d->before)->path;
}

/* Two stored trees. `old` may be NULL. */
struct tree_change tree_change_between(struct arena *arena, const struct subject *subject,
                                       const char *root, const struct digest *old,
                                       const struct digest *new);

/* Leaves, of a change to the pin's installed packages, the files of the server's own. */
void tree_change_keep_own(struct arena *arena, const struct subject *subject, const struct pin *pin,
                          struct tree_change *tree);

/* A change for each file, in their order. Once 64 MiB of text has been read, the rest have none. */
change_list file_changes(struct arena *arena, const struct subject *subject,
                         const tree_changes *trees);

tree_changes changed_trees(struct arena *arena, const struct subject *subject,
                           const struct pin *old, const struct pin *new);

/* "tool read", and "tool read: new argument limit". Neither is escaped. */
const char *change_title(struct arena *arena, const struct change *change);
const char *change_summary(struct arena *arena, const struct change *change);
