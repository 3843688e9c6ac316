/* Each denial first becomes the narrowest grant that would mend it. Neighbours are then joined:
 * the files of a folder, and ports that lie close together. */
#include "trusted/launch/offer.h"

#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "base/url/address.h"
#include "trusted/infer/infer.h"
#include "trusted/launch/subject.h"
#include "trusted/policy/policy.h"
#include "trusted/source/command.h"
#include "trusted/state/denied.h"

#define RANGE_LEAST 3 /* ports */
#define RANGE_SPAN 100

struct offering {
    struct arena *arena;
    const struct subject *subject;
    const struct pin *pin;
    const denial_list *denials;
    offer_list offers;
};

static const char *granted_path(struct arena *arena, const struct subject *subject,
                                const struct grant *grant, const struct denial *denial)
{
    const char *path = subject->places->cwd;
    struct error ignored;
    if (grant->kind == GRANT_PROJECT)
        return denial ? denial->project : NULL;
    if (strcmp(grant->text, CALLER_FOLDER) == 0)
        return path_below(subject->places->home, path) ? NULL : path;
    return portable_expand(arena, &subject->machine, grant->text, &path, &ignored) < 0 ? NULL
                                                                                       : path;
}

bool offer_is_needless(const struct subject *subject, const struct pin *pin,
                       const struct denial *denial)
{
    AUTO_ARENA struct arena scratch = { 0 };
    uint16_t port = denial->kind == GRANT_NET ? denial_local_port(denial->value) : 0;
    if (pin->settings.no_sandbox)
        return true;
    if (port &&
        grants_cover(&pin->grants, GRANT_NET, address_with_port(&scratch, "localhost", port)))
        return true;
    if (!denied_is_path(denial->kind))
        return grants_cover(&pin->grants, denial->kind, denial->value);

    EACH_GRANT(grant, pin->grants) {
        bool is_project = grant->kind == GRANT_PROJECT;
        bool writes = is_project ? strcmp(grant->text, "write") == 0 : grant->kind == GRANT_WRITE;
        if ((!is_project && !denied_is_path(grant->kind)) ||
            (denial->kind == GRANT_WRITE && !writes))
            continue;
        if (is_project && denial->project && !denial->sensitive)
            return true;
        const char *folder = granted_path(&scratch, subject, grant, denial);
        const char *below = folder ? path_below(denial->value, folder) : NULL;
        if (below && (denial->kind == GRANT_READ || !denial_passes_guard(below)))
            return true;
    }
    return false;
}

/* A key may lie deep in a folder, where only the subject's own try at it shows that it is there. A
 * write to a guarded name does not count, since the folder's grant would not allow it. */
static bool is_sensitive(const struct offering *o, enum grant_kind kind, const char *path)
{
    EACH(denial, *o->denials) {
        const char *below = denied_is_path(denial->kind) ? path_below(denial->value, path) : NULL;
        if (below && denial->sensitive &&
            (denial->kind == GRANT_READ || !denial_passes_guard(below)))
            return true;
    }
    return denied_is_sensitive(o->subject, kind, path);
}

/* Whether a folder may be offered although the subject did not ask for it. */
static bool may_widen_to(const struct offering *o, enum grant_kind kind, const char *folder)
{
    bool is_top = strcmp(path_parent(o->arena, folder), "/") == 0;
    return !is_top && strcmp(folder, "/var/tmp") != 0 && !is_sensitive(o, kind, folder);
}

/* Whether `path` is named after a file that is granted alone, as shop.db-wal is after shop.db. A
 * file that lasts, such as shop.db.old, can be granted for itself. */
static bool is_companion(const struct offering *o, const char *path)
{
    if (file_exists(path) && !word_in(after_last(str_of(path), '-'), "wal shm journal"))
        return false;
    EACH(grant, o->pin->grants.of[GRANT_WRITE]) {
        const char *file = granted_path(o->arena, o->subject, grant, NULL);
        if (file && denial_is_named_after(path, file) && file_is_regular(file))
            return true;
    }
    return false;
}

/* Only what exists can be granted, so a new file needs the folder that it would be made in. So does
 * a database, for its journals. */
static const char *write_target(const struct offering *o, const struct denial *denial)
{
    const char *path = denial->value;
    const char *folder = path_parent(o->arena, path);
    /* A companion comes and goes, so no grant of its own would do. The folder may be sensitive. */
    if (is_companion(o, path)) {
        bool is_shared = word_in(str_of(folder), "/tmp /var/tmp") ||
                         path_below(o->subject->places->home, folder);
        return is_shared ? path : folder;
    }
    if (file_exists(path) && !source_is_database(path))
        return path;
    while (!file_exists(folder)) {
        path = folder;
        folder = path_parent(o->arena, path);
    }
    if (!denial->sensitive)
        return may_widen_to(o, GRANT_WRITE, folder) ? folder : path;

    /* A guarded folder is granted by its name. */
    return denial_passes_guard(folder) && !denial_passes_guard(path_base(path)) ? folder : path;
}

static struct grant_offer narrowest(const struct offering *o, const struct denial *denial)
{
    struct grant_offer offer = { *denial, .grant = denial->kind };
    uint16_t port = denial->kind == GRANT_NET ? denial_local_port(denial->value) : 0;
    VEC_ADD(o->arena, &offer.mends, *denial);
    if (port) {
        offer.denial.value = address_with_port(o->arena, "localhost", port);
    } else if (denial->project && !denial->sensitive) {
        offer.grant = GRANT_PROJECT;
        offer.denial.value = denial->project;
    } else if (denied_is_path(denial->kind)) {
        if (denial->kind == GRANT_WRITE)
            offer.denial.value = write_target(o, denial);
        offer.denial.sensitive |= is_sensitive(o, denial->kind, offer.denial.value);
    }
    return offer;
}

/* Whether granting `wide` leaves no reason to offer `narrow`. What is sensitive keeps an offer of
 * its own, so that it is seen, and hides no ordinary offer. */
static bool includes(const struct grant_offer *wide, const struct grant_offer *narrow)
{
    const struct denial *w = &wide->denial;
    const struct denial *n = &narrow->denial;
    bool is_enough = w->kind == n->kind || (w->kind == GRANT_WRITE && n->kind == GRANT_READ);
    if (!is_enough || w->sensitive != n->sensitive)
        return false;
    if (wide->grant == GRANT_PROJECT || narrow->grant == GRANT_PROJECT)
        return wide->grant == narrow->grant;
    if (w->kind == GRANT_NET && !w->sensitive) {
        struct host_rule rules[2];
        struct error ignored;
        return host_range_parse(str_of(w->value), &rules[0], &ignored) == 0 &&
               host_rule_parse(str_of(n->value), &rules[1], &ignored) == 0 &&
               host_rule_covers(&rules[0], &rules[1]);
    }
    if (denied_is_path(w->kind) && !w->sensitive)
        return path_below(n->value, w->value);
    return strcmp(w->value, n->value) == 0;
}

static void absorb(struct arena *arena, struct grant_offer *wide, const struct grant_offer *narrow)
{
    wide->denial.count += narrow->denial.count;
    EACH(denial, narrow->mends)
        VEC_ADD(arena, &wide->mends, *denial);
}

/* Keeps the list free of offers that include each other. */
static void add_offer(struct offering *o, struct grant_offer offer)
{
    size_t kept = 0;
    EACH(other, o->offers)
        if (includes(other, &offer)) {
            absorb(o->arena, other, &offer);
            return;
        }
    EACH(other, o->offers) {
        if (includes(&offer, other))
            absorb(o->arena, &offer, other);
        else
            o->offers.at[kept++] = *other;
    }
    o->offers.len = kept;
    VEC_ADD(o->arena, &o->offers, offer);
}

/* Two files make a folder. Folders, and the files of a place such as ~/Documents, have less to do
 * with each other, so it takes three. */
static bool is_worth_joining(const struct offering *o, enum grant_kind kind, const char *folder)
{
    size_t children = 0;
    size_t files = 0;
    EACH(offer, o->offers) {
        const struct denial *denial = &offer->denial;
        const char *name = denied_is_path(denial->kind) ? path_below(denial->value, folder) : NULL;
        if (!name || denial->sensitive || offer->grant != kind || strchr(name, '/'))
            continue;
        children++;
        files += file_is_regular(denial->value);
    }
    return (children >= 3 || (files >= 2 && !infer_is_shared(folder))) &&
           may_widen_to(o, kind, folder);
}

/* Returns whether it has changed the list. */
static bool join_files(struct offering *o)
{
    EACH(offer, o->offers) {
        if (!denied_is_path(offer->grant))
            continue;
        const char *folder = path_parent(o->arena, offer->denial.value);
        if (is_worth_joining(o, offer->grant, folder)) {
            add_offer(o, (struct grant_offer){ { offer->grant, .value = folder },
                                               .grant = offer->grant });
            return true;
        }
    }
    return false;
}

/* A subject that looks for a dev server tries one port after another. */
static void join_ports(struct offering *o)
{
    size_t count = 0;
    unsigned first = UINT16_MAX;
    unsigned last = 0;
    EACH(offer, o->offers) {
        unsigned port = offer->grant == GRANT_NET ? denial_local_port(offer->denial.value) : 0;
        if (!port || offer->denial.sensitive)
            continue;
        count++;
        first = LESSER(first, port);
        last = GREATER(last, port);
    }
    if (count < RANGE_LEAST || last - first > RANGE_SPAN)
        return;
    const char *range = str_format(o->arena, "localhost:%u-%u", first, last);
    if (!denied_is_sensitive(o->subject, GRANT_NET, range))
        add_offer(o, (struct grant_offer){ { GRANT_NET, .value = range }, .grant = GRANT_NET });
}

static const char *grant_text(const struct offering *o, const struct grant_offer *offer)
{
    if (offer->grant == GRANT_PROJECT)
        return grant_kind_name(offer->denial.kind);
    if (denied_is_path(offer->grant))
        return portable_path(o->arena, &o->subject->machine, offer->denial.value);
    return offer->denial.value;
}

static enum offer_obstacle find_obstacle(const struct offering *o, const struct policy *policy,
                                         const struct pin *pin, const struct grant_offer *offer)
{
    AUTO_ARENA struct arena scratch = { 0 };
    struct pin *wider = pin_copy(&scratch, pin);
    const char *value = offer->denial.value;
    struct error ignored;
    if (denied_is_path(offer->grant) && subject_check_path(o->subject->places, value, &ignored) < 0)
        return OBSTACLE_UNGRANTABLE;
    if (grants_add(&scratch, &wider->grants, offer->grant, offer->text, &ignored) < 0)
        return OBSTACLE_UNGRANTABLE;
    if (!policy || policy_check(policy, o->subject, wider, false, &ignored) < 0)
        return OBSTACLE_POLICY;
    if (offer->grant == GRANT_WRITE && is_companion(o, value))
        return OBSTACLE_COMPANION;
    return denied_is_path(offer->grant) && !file_exists(value) ? OBSTACLE_ABSENT : OBSTACLE_NONE;
}

static int offer_order(const void *a, const void *b)
{
    const struct denial *x = &((const struct grant_offer *)a)->denial;
    const struct denial *y = &((const struct grant_offer *)b)->denial;
    if (x->sensitive != y->sensitive)
        return x->sensitive - y->sensitive;
    return x->kind == y->kind ? strcmp(x->value, y->value) : (int)x->kind - (int)y->kind;
}

offer_list offers_gather(struct arena *arena, const struct subject *subject, const struct pin *pin,
                         const denial_list *denials)
{
    struct offering o = { arena, subject, pin, .denials = denials };
    struct policy policy;
    struct error ignored;
    EACH(denial, *denials)
        if (!offer_is_needless(subject, pin, denial))
            add_offer(&o, narrowest(&o, denial));
    if (!o.offers.len)
        return o.offers;
    while (join_files(&o))
        continue;
    join_ports(&o);

    bool has_policy = policy_read(arena, subject->places, &policy, &ignored) == 0;
    EACH(offer, o.offers) {
        offer->text = grant_text(&o, offer);
        offer->obstacle = find_obstacle(&o, has_policy ? &policy : NULL, pin, offer);
    }
    VEC_SORT(&o.offers, offer_order);
    return o.offers;
}

offer_list offers_for_run(struct arena *arena, const struct subject *subject, const struct pin *pin,
                          const denial_list *denials)
{
    denial_list kept = { 0 };
    EACH(denial, *denials) {
        struct denial copy = *denial;
        if (denied_describe(arena, subject, &copy))
            VEC_ADD(arena, &kept, copy);
    }
    return offers_gather(arena, subject, pin, &kept);
}

const char *offer_deed(struct arena *arena, const struct grant_offer *offer)
{
    const struct denial *denial = &offer->denial;
    if (denial->kind == GRANT_EXEC)
        return "start other programs";
    if (denial->kind == GRANT_REQUEST)
        return str_format(arena, "send %s", denial->value);
    if (denial->kind == GRANT_NET)
        return str_format(arena, "reach %s", denial->value);
    return str_format(arena, "%s %s%s", grant_kind_name(denial->kind),
                      offer->grant == GRANT_PROJECT ? "in the project " : "", denial->value);
}

const char *offer_caveat(struct arena *arena, const struct grant_offer *offer)
{
    static const char *const obstacles[] = {
        [OBSTACLE_ABSENT] = "it does not exist, and can be granted once you have made it",
        [OBSTACLE_COMPANION] = ("it goes with a file that is granted alone; move that file into a "
                                "folder of its own, and grant the folder with --write"),
        [OBSTACLE_UNGRANTABLE] = "it can never be granted",
        [OBSTACLE_POLICY] = "the policy does not allow it",
    };
    const char *obstacle = obstacles[offer->obstacle];
    if (!offer->denial.sensitive)
        return obstacle;
    return str_format(arena, "sensitive: %s",
                      obstacle ? obstacle : denial_danger(offer->denial.kind));
}

const char *offer_flag(struct arena *arena, const struct grant_offer *offer)
{
    struct buf flag = { .arena = arena };
    const char *value = offer->text;
    if (denied_is_path(offer->grant)) /* absolute, with any ${ made plain */
        value = portable_path(arena, &(struct machine){ .home = "/" }, offer->denial.value);
    buf_printf(&flag, "--%s", grant_kind_name(offer->grant));
    if (*value) {
        buf_putc(&flag, ' ');
        text_shell_quote(&flag, value);
    }
    return buf_str(&flag).ptr;
}

const char *offers_flags(struct arena *arena, const offer_list *offers)
{
    struct strv flags = { 0 };
    EACH(offer, *offers)
        if (offer_is_ordinary(offer))
            strv_add(arena, &flags, offer_flag(arena, offer));
    return strv_join(arena, &flags, " ");
}

bool offers_are_personal(const struct subject *subject, const offer_list *offers)
{
    const char *project = subject->checkout ? subject->checkout : subject->machine.workspace;
    EACH(offer, *offers)
        if (project && !subject->is_private && offer_is_ordinary(offer) &&
            denied_is_path(offer->grant) && !path_below(offer->denial.value, project))
            return true;
    return false;
}
