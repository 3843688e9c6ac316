#include "core/finding/messages.h"

#include "base/path.h"
#include "base/text.h"

#define ROW_ID_MAX 32
#define ROWS_NAMED_MAX 32

static SHAPE(lint_text, FIELD_BELOW(lint_text, form, LINT_FORMS),
             FIELD_BELOW(lint_text, kind, ITEM_KINDS), FIELD(lint_text, name),
             FIELD(lint_text, text));
SHAPE(lint_request, FIELD_VEC_OF(lint_request, texts, lint_text));

static SHAPE(lint_other_pin, FIELD(lint_other_pin, name), FIELD(lint_other_pin, tools));
SHAPE(lint_setup, FIELD_NULLABLE(lint_setup, name), FIELD_STRUCT(lint_setup, own, lint_request),
      FIELD_VEC_OF(lint_setup, neighbours, lint_other_pin), FIELD(lint_setup, hosts),
      FIELD(lint_setup, shapes), FIELD(lint_setup, gives_sentences));

/* The ids of rows are shown as they come, so they must be short and plain. */
static bool finding_is_valid(const void *value)
{
    const struct lint_finding *finding = value;
    if (finding->rows.len > ROWS_NAMED_MAX)
        return false;
    EACH(row, finding->rows)
        if (strlen(*row) > ROW_ID_MAX || !str_only(str_of(*row), LOWER_CASE "-"))
            return false;
    return (finding->rule_id == LINT_NAME_COLLISION) == (finding->neighbour != NULL);
}

static SHAPE_CHECKED(lint_finding, finding_is_valid, FIELD_BELOW(lint_finding, rule_id, LINT_RULES),
                     FIELD_BELOW(lint_finding, level, LINT_QUARANTINE + 1),
                     FIELD(lint_finding, field), FIELD_BELOW(lint_finding, line, UINT32_MAX),
                     FIELD(lint_finding, text),
                     FIELD_BELOW(lint_finding, score, LINT_SCORE_MAX + 1),
                     FIELD(lint_finding, rows), FIELD_BELOW(lint_finding, place, LINT_PLACES),
                     FIELD_NULLABLE(lint_finding, neighbour));
static SHAPE(lint_answer, FIELD_VEC_OF(lint_answer, findings, lint_finding),
             FIELD_NULLABLE(lint_answer, fault));
SHAPE(lint_reply, FIELD_VEC_OF(lint_reply, answers, lint_answer));

SHAPE(scan_input, FIELD(scan_input, path), FIELD(scan_input, bytes), FIELD(scan_input, partial));

static bool scan_result_is_valid(const void *value)
{
    const struct scan_result *scan = value;
    EACH(use, scan->observed)
        if (!utf8_valid(str_of(use->what)))
            return false;
    if (scan->entry && (scan->entry[0] == '/' || !path_is_plain(scan->entry)))
        return false;
    return utf8_valid(str_of(scan->name)) && utf8_valid(str_of(scan->description));
}

static SHAPE(capability_use, FIELD_BELOW(capability_use, capability, CAPABILITIES),
             FIELD_BELOW(capability_use, line, UINT32_MAX), FIELD(capability_use, what),
             FIELD(capability_use, is_incidental));
static SHAPE_CHECKED(scan_result, scan_result_is_valid, FIELD(scan_result, name),
                     FIELD(scan_result, description), FIELD_NULLABLE(scan_result, entry),
                     FIELD(scan_result, declares),
                     FIELD_BELOW(scan_result, declared, CAPABILITY_BIT(CAPABILITIES)),
                     FIELD(scan_result, egress),
                     FIELD_VEC_OF(scan_result, observed, capability_use),
                     FIELD(scan_result, python_packages), FIELD(scan_result, node_packages));
SHAPE(scan_reply, FIELD_STRUCT(scan_reply, scan, scan_result), FIELD_NULLABLE(scan_reply, fault));

static SHAPE(script_neighbour, FIELD(script_neighbour, module), FIELD(script_neighbour, file));
SHAPE(imports_request, FIELD(imports_request, script),
      FIELD_VEC_OF(imports_request, neighbours, script_neighbour));
SHAPE(imports_reply, FIELD_VEC(imports_reply, is_mentioned), FIELD(imports_reply, above),
      FIELD(imports_reply, node_packages), FIELD(imports_reply, python_path),
      FIELD(imports_reply, dotenv));
