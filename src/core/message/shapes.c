/* The shapes of the messages that have no other code. */
#include "core/message/gateway.h"
#include "core/message/listen.h"
#include "core/message/remote.h"
#include "core/message/shell.h"

SHAPE(gateway_setup, FIELD(gateway_setup, name), FIELD_BYTES(gateway_setup, limits),
      FIELD_VEC_OF(gateway_setup, secrets, secret), FIELD(gateway_setup, roots),
      FIELD_NULLABLE(gateway_setup, failure), FIELD(gateway_setup, is_listened),
      FIELD(gateway_setup, place_flags));
SHAPE(pin_query, FIELD(pin_query, generation));
static SHAPE(secret_mark, FIELD(secret_mark, name), FIELD(secret_mark, len),
             FIELD(secret_mark, hint), FIELD(secret_mark, digest));
SHAPE(pin_news, FIELD(pin_news, generation), FIELD_BELOW(pin_news, status, VERDICT_COUNT),
      FIELD(pin_news, pin), FIELD(pin_news, outdated), FIELD(pin_news, cause),
      FIELD(pin_news, withheld), FIELD_VEC_OF(pin_news, marks, secret_mark));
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
static SHAPE(denial_summary, FIELD_BELOW(denial_summary, sort, DENIED_SORTS),
             FIELD(denial_summary, last_try), FIELD(denial_summary, is_mendable),
             FIELD(denial_summary, is_users));
SHAPE(denial_news, FIELD_VEC_OF(denial_news, denials, denial_summary),
      FIELD_STRUCT(denial_news, left, left_files));
SHAPE_EMPTY(ending_query);
SHAPE(server_ending, FIELD_STRUCT(server_ending, news, pin_news), FIELD(server_ending, how),
      FIELD(server_ending, is_final));
SHAPE_EMPTY(restart_request);
SHAPE(server_restart, FIELD_STRUCT(server_restart, news, pin_news),
      FIELD_NULLABLE(server_restart, failure), FIELD(server_restart, is_final),
      FIELD(server_restart, is_watched), FIELD_VEC_OF(server_restart, secrets, secret),
      FIELD(server_restart, roots));
SHAPE(question_query, FIELD(question_query, since));
SHAPE(question_text, FIELD(question_text, text));
SHAPE(consent_given, FIELD(consent_given, question));
SHAPE(consent_outcome, FIELD(consent_outcome, granted));
SHAPE(ticket_query, FIELD(ticket_query, tool), FIELD(ticket_query, arguments),
      FIELD(ticket_query, is_refused));
SHAPE(ticket_reply, FIELD(ticket_reply, is_allowed), FIELD(ticket_reply, id));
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
      FIELD(skill_run_call, arguments), FIELD(skill_run_call, command),
      FIELD(skill_run_call, input));
SHAPE_EMPTY(skill_cancel);
SHAPE(tool_output, FIELD(tool_output, failed), FIELD(tool_output, text),
      FIELD(tool_output, remarks));

SHAPE(listener_setup, FIELD(listener_setup, serves_skills),
      FIELD(listener_setup, admission.on_loopback), FIELD(listener_setup, admission.open),
      FIELD(listener_setup, admission.token), FIELD(listener_setup, admission.origins),
      FIELD_BYTES(listener_setup, limits));
SHAPE_EMPTY(session_request);

static SHAPE(url, FIELD(url, secure), FIELD(url, host), FIELD(url, port), FIELD(url, origin),
             FIELD(url, path), FIELD(url, query), FIELD(url, text));
static SHAPE(http_target, FIELD_STRUCT(http_target, url, url), FIELD(http_target, headers),
             FIELD_STRUCT(http_target, proxies, proxy_settings), FIELD(http_target, authorities));
SHAPE(bridge_setup, FIELD(bridge_setup, name), FIELD_STRUCT(bridge_setup, target, http_target),
      FIELD_VEC_OF(bridge_setup, secrets, secret), FIELD_BYTES(bridge_setup, limits));

static SHAPE(login_options, FIELD_NULLABLE(login_options, client_id),
             FIELD_NULLABLE(login_options, client_secret), FIELD_NULLABLE(login_options, scope),
             FIELD_NULLABLE(login_options, issuer), FIELD(login_options, port),
             FIELD(login_options, allow_private), FIELD(login_options, patience));
SHAPE(login_setup, FIELD_STRUCT(login_setup, target, http_target),
      FIELD_STRUCT(login_setup, options, login_options));
SHAPE(login_page, FIELD(login_page, url));

SHAPE(token_request, FIELD(token_request, lock));
SHAPE(token_store, FIELD(token_store, text));
SHAPE(token_reply, FIELD_BELOW(token_reply, status, TOKEN_FAILED + 1), FIELD(token_reply, text));

static bool reply_is_valid(const void *value)
{
    return ((const struct collector_reply *)value)->rejected >= 0;
}

SHAPE(collector_setup, FIELD(collector_setup, url), FIELD(collector_setup, headers),
      FIELD(collector_setup, timeout), FIELD(collector_setup, proxy),
      FIELD(collector_setup, no_proxy), FIELD(collector_setup, authorities),
      FIELD(collector_setup, certificate), FIELD(collector_setup, key));
SHAPE(collector_request, FIELD(collector_request, body));
SHAPE_CHECKED(collector_reply, reply_is_valid, FIELD(collector_reply, status),
              FIELD(collector_reply, retry_after), FIELD(collector_reply, rejected),
              FIELD(collector_reply, why));

static SHAPE(shell_variable, FIELD(shell_variable, name), FIELD(shell_variable, value));

SHAPE(shell_request, FIELD(shell_request, command), FIELD(shell_request, cwd),
      FIELD(shell_request, project), FIELD_VEC_OF(shell_request, variables, shell_variable));

static SHAPE(shell_word, FIELD(shell_word, text), FIELD(shell_word, written));

static bool path_is_absolute(const void *value)
{
    const struct shell_effect *effect = value;
    return effect->kind >= EFFECT_DECIDE || effect->what[0] == '/';
}

static SHAPE_CHECKED(shell_effect, path_is_absolute,
                     FIELD_BELOW(shell_effect, kind, EFFECT_ENABLE + 1), FIELD(shell_effect, what),
                     FIELD(shell_effect, cwd), FIELD_VEC_OF(shell_effect, arguments, shell_word));

SHAPE(shell_effects, FIELD_VEC_OF(shell_effects, list, shell_effect));
