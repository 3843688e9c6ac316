#include "app/hook/pins.h"

#include "base/path.h"
#include "trusted/launch/subject.h"
#include "trusted/state/store.h"

const char *pin_skill_folder(struct arena *arena, const struct subject *subject,
                             const struct pin *pin)
{
    const char *folder;
    struct error ignored;
    if (!pin || pin->kind != SUBJECT_SKILL ||
        portable_expand(arena, &subject->machine, pin_skill_root(pin)->path, &folder, &ignored) < 0)
        return NULL;
    return path_resolve_partly(arena, folder, &folder, &ignored) < 0 ? NULL : folder;
}

static const struct known_pin *pin_learn(struct arena *arena, const struct subject *subject)
{
    struct known_pin *known = ARENA_NEW(arena, struct known_pin);
    struct pin_state state;
    known->subject = *subject;
    if (pin_state_read(arena, subject, &state, &known->error) < 0)
        return known;
    known->is_honoured = pin_state_require(subject, &state, &known->error) == 0;
    known->pin = known->is_honoured ? state.accepted : state.file;
    const char *folders[] = { pin_skill_folder(arena, subject, known->pin),
                              pin_skill_folder(arena, subject, state.accepted) };
    for (size_t i = 0; i < COUNT_OF(folders); i++)
        if (folders[i])
            strv_add_once(arena, &known->folders, folders[i]);
    return known;
}

static int add_from(struct pin_index *index, const char *cwd, const char *only_pins,
                    struct error *err)
{
    struct places *places = ARENA_NEW(index->arena, struct places);
    subject_list subjects;
    *places = *index->places;
    places->cwd = cwd;
    places->only_pins = only_pins;
    if (subjects_list(index->arena, places, &subjects, err) < 0)
        return -1;
    EACH(subject, subjects) {
        bool is_known = false;
        EACH(known, index->pins)
            is_known = is_known || strcmp((*known)->subject.pin_path, subject->pin_path) == 0;
        if (!is_known)
            VEC_ADD(index->arena, &index->pins, pin_learn(index->arena, subject));
    }
    return 0;
}

int pin_index_add(struct pin_index *index, const char *folder, struct error *err)
{
    const struct places *places = index->places;
    if (strv_has(&index->searched, folder))
        return 0;
    strv_add(index->arena, &index->searched, folder);
    if (add_from(index, folder, places->only_pins, err) < 0)
        return -1;
    return places->only_pins ? 0 : add_from(index, folder, places->user_pins, err);
}

const struct known_pin *pin_index_find(const struct pin_index *index, const char *path,
                                       const char **entry)
{
    const struct known_pin *best = NULL;
    EACH(known, index->pins) {
        EACH(folder, (*known)->folders) {
            const char *below = path_below(path, *folder);
            int lead = best ? (*known)->is_honoured - best->is_honoured : 1;
            if (below && (lead > 0 || (lead == 0 && strlen(below) < strlen(*entry)))) {
                best = *known;
                *entry = below;
            }
        }
    }
    return best;
}

const struct known_pin *pin_index_damaged(const struct pin_index *index)
{
    EACH(known, index->pins)
        if (!(*known)->pin)
            return *known;
    return NULL;
}

static bool root_is_as_pinned(const struct subject *subject, const struct code_root *root,
                              const struct limits *limits)
{
    AUTO_ARENA struct arena scratch = { 0 };
    struct error ignored;
    const char *folder;
    struct tree tree;
    if (portable_expand(&scratch, &subject->machine, root->path, &folder, &ignored) < 0 ||
        tree_walk(&scratch, folder, &(struct walk_options){ .limits = limits }, &tree, &ignored) <
            0)
        return false;
    struct digest digest = tree_digest(&tree);
    return digest_match(&digest, &root->tree);
}

int pin_check_source(const struct subject *subject, const struct pin *pin,
                     const struct limits *limits, struct error *err)
{
    AUTO_ARENA struct arena scratch = { 0 };
    bool same = !code_moved_link(&scratch, subject, pin);
    if (pin->settings.dev_until)
        return 0;
    EACH(root, pin->code.roots)
        same = same && root_is_as_pinned(subject, root, limits);
    if (same)
        return 0;
    /* A launch's check names the files. It also hashes the store, too slow for every call. */
    struct launch launch = { .subject = subject, .limits = *limits };
    return code_check(&launch, pin, err);
}
