/* Lists the cues of each sentence, for fit-cues.py.
 *
 * It reads the paths of manifests and Markdown files, one on each line. For each it prints a line
 * FILE, and then a line for each stretch of a sentence, with its length in words and its cues.
 *
 * It is linked in the place of cues.c, so it sees just what the linter would weigh. */
#include <stdio.h>

#include "base/file.h"
#include "confined/lint/cues.h"
#include "confined/lint/lint.h"

#define FILE_MAX (16 * MIB)
#define AS_TEXT(name) #name,

static const char *const class_names[] = { GIVEN_CLASSES(AS_TEXT)
#define WORD_LIST(class, words) class,
#define ROW(id, class, ...) class,
#include "confined/lint/rules.inc"
};

struct cues {
    const char *names[CLASSES_MAX];
};

int cues_new(struct arena *arena, const struct grammar *grammar, struct cues **out,
             struct error *err)
{
    (void)err;
    struct cues *cues = *out = ARENA_NEW(arena, struct cues);
    for (size_t i = 0; i < COUNT_OF(class_names); i++)
        cues->names[grammar_class(grammar, class_names[i])] = class_names[i];
    return 0;
}

int cues_weigh(struct cues *cues, const struct window *window, const struct token *tokens,
               size_t first, size_t count)
{
    uint64_t stretch = ((UINT64_C(1) << count) - 1) << first;
    printf("%zu", count);
    for (size_t i = first; i < first + count; i++)
        if (tokens[i].word.len && str_only(tokens[i].word, LOWER_CASE))
            printf(" %.*s", STR_ARG(tokens[i].word));
    for (size_t i = 0; i < window->count; i++)
        if (cues->names[window->present[i]] && window->places[window->present[i]] & stretch)
            printf(" %s", cues->names[window->present[i]]);
    for (size_t i = 0; i < window->matches; i++)
        printf(" @%s", grammar_rows[window->matched[i]].id);
    putchar('\n');
    return 0;
}

static int list_file(struct linter *linter, const char *path, struct error *err)
{
    AUTO_ARENA struct arena arena = { 0 };
    const struct lint_context alone = { 0 };
    lint_findings unused = { 0 };
    struct str text;
    puts("FILE");
    if (file_read(&arena, path, FILE_MAX, &text, err) < 0)
        return -1;
    if (str_ends(str_of(path), ".json"))
        return lint_manifest(&arena, &alone, text, &unused, err);
    lint_skill_file(&arena, linter, after_last(str_of(path), '/').ptr, text, &unused);
    return 0;
}

int main(void)
{
    AUTO_ARENA struct arena arena = { 0 };
    const struct lint_context alone = { 0 };
    struct error err = { 0 };
    struct linter *linter;
    char path[PATH_MAX] = "the rules";
    int status = linter_new(&arena, &alone, &linter, &err);
    while (!status && fgets(path, sizeof(path), stdin)) {
        path[strcspn(path, "\n")] = '\0';
        status = list_file(linter, path, &err);
    }
    if (status)
        fprintf(stderr, "list-cues: %s: %s\n", path, err.text);
    return status < 0;
}
