/* The lint worker. One linter, made from the setup, reads every item and skill's file. */
#include "core/message/role.h"
#include "base/os/os.h"
#include "confined/lint/lint.h"
#include "core/finding/messages.h"

struct lint_worker {
    struct lint_context context;
    struct linter *linter;
};

/* The item has no digest, which the linter does not read. */
static int read_item(struct arena *arena, const struct lint_text *text, struct item *out,
                     struct error *err)
{
    struct json *definition;
    if (json_read(arena, text->text, NULL, &definition, err) < 0)
        return -1;
    *out = (struct item){ .kind = text->kind, .name = text->name, .definition = definition };
    return 0;
}

static int answer_lint(void *context, struct arena *arena, const void *request, void *reply,
                       struct error *err)
{
    struct lint_worker *worker = context;
    const struct lint_request *asked = request;
    struct lint_reply *out = reply;
    EACH(text, asked->texts) {
        struct lint_answer answer = { 0 };
        struct item item;
        if (text->form == LINT_ITEM) {
            if (read_item(arena, text, &item, err) < 0)
                return -1;
            lint_item(arena, worker->linter, &item, &answer.findings);
        } else if (text->form == LINT_SKILL_FILE) {
            lint_skill_file(arena, worker->linter, text->name.ptr, text->text, &answer.findings);
        } else if (lint_manifest(arena, &worker->context, text->text, &answer.findings, err) < 0) {
            answer.fault = str_dup(arena, str_of(err->text));
        }
        VEC_ADD(arena, &out->answers, answer);
    }
    return 0;
}

static int run_lint(struct role_start *start, struct error *err)
{
    static const struct request_row rows[] = {
        { .request = &lint_request_shape, .reply = &lint_reply_shape, .answer = answer_lint },
        { 0 },
    };
    struct arena *arena = start->arena;
    const struct lint_setup *setup = start->setup;
    struct catalog own = { 0 };
    struct lint_worker worker = { .context = { setup->name, &own,
                                               .allowed = { setup->hosts, setup->shapes },
                                               .gives_sentences = setup->gives_sentences } };
    os_keep_freed_memory();
    EACH(text, setup->own.texts) {
        struct item item;
        if (read_item(arena, text, &item, err) < 0)
            return -1;
        VEC_ADD(arena, &own, item);
    }
    EACH(other, setup->neighbours) {
        struct catalog *tools = ARENA_NEW(arena, struct catalog);
        EACH(name, other->tools)
            VEC_ADD(arena, tools, { .kind = ITEM_TOOL, .name = str_of(*name) });
        VEC_ADD(arena, &worker.context.neighbours, { other->name, tools });
    }
    if (linter_new(arena, &worker.context, &worker.linter, err) < 0)
        return -1;
    return channel_serve(start->channel, &(struct responder){ .rows = rows, .context = &worker },
                         err);
}

const struct role lint_role = { "lint", CONFINE_DESCRIPTORS, &lint_setup_shape, .run = run_lint };
