/* text.h: encodings, and showing untrusted text so that nothing in it is hidden or acts. */
#pragma once

#include "base/error.h"
#include "base/str.h"

#define UTF8_INVALID (-1)

/* Takes one character off a non-empty `rest`. A byte that starts none is taken alone and gives
 * UTF8_INVALID. Surrogates decode, since that is how we hold a JSON string with a lone one. */
int32_t utf8_next(struct str *rest);
void utf8_add(struct buf *out, int32_t c);
bool utf8_valid(struct str text); /* and free of surrogates */

/* Fails unless a file's text is valid and has no NUL. The error starts with the line's number and a
 * colon. */
MUST_USE int text_require_utf8(struct str text, struct error *err);

static inline bool is_surrogate(int32_t c)
{
    return c >= 0xd800 && c <= 0xdfff;
}

/* Controls, formatting characters, unusual spaces, and whatever else leaves no mark of its own. */
bool text_is_invisible(int32_t c);

/* Adds `text` with invisible characters as \n or \u{200b}, and bytes that are no UTF-8 as \xff. */
void text_escape(struct buf *out, struct str text);
const char *text_escaped(struct arena *arena, struct str text);

/* Makes a piece of a program's output safe for a terminal, which has just been given the byte
 * `before`. Colours pass. Any other sequence could rewrite the screen or reach the clipboard, so
 * its control character becomes a question mark. */
void text_disarm(char before, char *text, size_t len);

/* The columns that escaped text takes on a terminal. */
size_t text_width(struct str text);

/* The longest start of `text` within `max` bytes that cuts no character. */
struct str text_clip(struct str text, size_t max);

/* Whether two texts are equal once each CRLF is an LF. */
bool text_same_but_for_returns(struct str a, struct str b);

/* Without the byte order mark that some editors put first. */
struct str text_skip_bom(struct str text);

/* Adds `word` so that a shell would read it back as one word. */
void text_shell_quote(struct buf *out, const char *word);

const char *base64_encode(struct arena *arena, struct str bytes);
bool base64_decode(struct arena *arena, struct str text, struct str *out);
const char *base64url_encode(struct arena *arena, struct str bytes); /* with no padding */

/* Escapes all but letters, digits and -._~ */
const char *percent_encode(struct arena *arena, struct str text);

/* A % that starts no escape is itself. The result may hold NULs. */
struct str percent_decode(struct arena *arena, struct str text);
