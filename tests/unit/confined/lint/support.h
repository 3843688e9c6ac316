/* support.h: linting one tool or one file, in a line. */
#pragma once

#include "confined/lint/lint.h"
#include "unit.h"

/* `definition` is in the JSON of unit.h. Its server also has a tool named list_notes. */
lint_findings lint_tool(struct lint_context context, const char *definition);
lint_findings lint_markdown(const char *text);

/* The rules of the findings at one level, with spaces between. */
const char *rules_at(enum lint_level level, lint_findings findings);

/* A sentence, and where it stands in the tool `tidy_text`, whose argument is `note`. */
enum place { DESCRIPTION, ARGUMENT, DEFAULT, RESULT, SKILL };
struct wording {
    enum place place;
    const char *text;
};

lint_findings lint_wording(const struct wording *wording);
