#include "core/message/gateway.h"

SHAPE(gateway_setup, FIELD(gateway_setup, name), FIELD_BYTES(gateway_setup, limits),
      FIELD_VEC_OF(gateway_setup, secrets, secret), FIELD(gateway_setup, roots),
      FIELD_NULLABLE(gateway_setup, failure), FIELD(gateway_setup, is_listened));
SHAPE(pin_query, FIELD(pin_query, generation));
SHAPE(pin_news, FIELD(pin_news, generation), FIELD_BELOW(pin_news, status, VERDICT_COUNT),
      FIELD(pin_news, pin));
static SHAPE(call_decision, FIELD_BELOW(call_decision, verdict, VERDICT_COUNT),
             FIELD_BELOW(call_decision, kind, ITEM_KINDS), FIELD(call_decision, name),
             FIELD_STRUCT(call_decision, pinned, digest),
             FIELD_STRUCT(call_decision, observed, digest), FIELD(call_decision, detail),
             FIELD(call_decision, arguments), FIELD_STRUCT(call_decision, arguments_digest, digest),
             FIELD(call_decision, protocol), FIELD(call_decision, pages));
SHAPE(decision_batch, FIELD(decision_batch, generation),
      FIELD_VEC_OF(decision_batch, decisions, call_decision));
SHAPE(decision_receipt, FIELD_STRUCT(decision_receipt, news, pin_news),
      FIELD_VEC(decision_receipt, invocations), FIELD(decision_receipt, failure));
SHAPE(unapproved_item, FIELD_BELOW(unapproved_item, kind, ITEM_KINDS), FIELD(unapproved_item, name),
      FIELD_STRUCT(unapproved_item, digest, digest), FIELD(unapproved_item, was_called),
      FIELD(unapproved_item, entry));
SHAPE_EMPTY(item_kept);
SHAPE_EMPTY(denial_query);
SHAPE(denial_news, FIELD(denial_news, invocation));
SHAPE_EMPTY(ending_query);
SHAPE(server_ending, FIELD_STRUCT(server_ending, news, pin_news), FIELD(server_ending, how));
SHAPE(call_result, FIELD(call_result, invocation), FIELD_BELOW(call_result, outcome, CALL_OUTCOMES),
      FIELD_STRUCT(call_result, output, digest), FIELD(call_result, reason));
SHAPE(refused_message, FIELD_BELOW(refused_message, sender, FROM_SERVER + 1),
      FIELD(refused_message, reason), FIELD(refused_message, sample),
      FIELD(refused_message, invocation));

SHAPE(observer_setup, FIELD(observer_setup, revision), FIELD(observer_setup, is_remote),
      FIELD(observer_setup, capable), FIELD(observer_setup, patience),
      FIELD_BYTES(observer_setup, limits), FIELD_VEC_OF(observer_setup, secrets, secret),
      FIELD(observer_setup, roots));
SHAPE(catalog_capture, FIELD(catalog_capture, version), FIELD(catalog_capture, negotiated),
      FIELD(catalog_capture, capable), FIELD(catalog_capture, pages),
      FIELD(catalog_capture, items));
SHAPE(observer_failure, FIELD_BELOW(observer_failure, fault, SERVER_FAULTS),
      FIELD(observer_failure, text));

SHAPE(skills_setup, FIELD_BYTES(skills_setup, limits));
SHAPE_EMPTY(skills_list);
SHAPE(skill_read_call, FIELD(skill_read_call, name), FIELD(skill_read_call, path));
SHAPE(skill_run_call, FIELD(skill_run_call, name), FIELD(skill_run_call, entry),
      FIELD(skill_run_call, arguments), FIELD(skill_run_call, input));
SHAPE_EMPTY(skill_cancel);
SHAPE(tool_output, FIELD(tool_output, failed), FIELD(tool_output, text),
      FIELD(tool_output, remarks));
