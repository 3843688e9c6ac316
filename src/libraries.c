/* Each function here has the name of a library's, and passes the call on, so the linker has no need
 * of the library. A call that is missing here still works, but links its library to every start.
 * Only the program has this file: libpinlatch and the tests link the libraries in the usual way. */
#include "libraries.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <dlfcn.h>
#include <http_parser.h>
#include <nettle/base64.h>
#include <nettle/memops.h>
#include <nettle/sha1.h>
#include <nettle/sha2.h>
#include <pcre2.h>
#include <utf8proc.h>
#include <yaml.h>

#include "app/cli/cli.h"

enum library { NETTLE, PCRE2, UTF8PROC, YAML, HTTP_PARSER, LIBRARIES };

/* The second name is for distributions that differ. */
static const char *const files[LIBRARIES][2] = {
    [NETTLE] = { "libnettle.so.8" },
    [PCRE2] = { "libpcre2-8.so.0" },
    [UTF8PROC] = { UTF8PROC_VERSION_MINOR < 9 ? "libutf8proc.so.2" : "libutf8proc.so.3" },
    [YAML] = { "libyaml-0.so.2" },
    [HTTP_PARSER] = { "libhttp_parser.so.2.9", "libhttp_parser.so.2" },
};

/* Threads may race here and in FORWARD, and then all store the same value. */
static void *load(enum library library)
{
    static void *_Atomic handles[LIBRARIES];
    for (size_t i = 0; !handles[library] && i < COUNT_OF(*files) && files[library][i]; i++) {
        void *handle = dlopen(files[library][i], RTLD_NOW);
        if (handle)
            handles[library] = handle;
    }
    if (!handles[library])
        cli_abandon("cannot load a library: ", dlerror());
    return handles[library];
}

void libraries_load_all(void)
{
    for (enum library library = 0; library < LIBRARIES; library++)
        load(library);
}

static void *find(enum library library, const char *name)
{
    void *function = dlsym(load(library), name);
    if (!function)
        cli_abandon("a library lacks the function ", name);
    return function;
}

/* Two headers give their functions longer names by macros, and those are the names to look up. */
#define SPELLED(name) #name

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are parts of a definition */
#define FORWARD(library, type, name, parameters, ...)                                              \
    type name parameters                                                                           \
    {                                                                                              \
        static __typeof__(name) *_Atomic real;                                                     \
        if (!real)                                                                                 \
            real = find(library, SPELLED(name));                                                   \
        return real(__VA_ARGS__);                                                                  \
    }
/* NOLINTEND(bugprone-macro-parentheses) */

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */
/* clang-format off */
FORWARD(NETTLE, void, base64_decode_init, (struct base64_decode_ctx *a), a)
FORWARD(NETTLE, int, base64_decode_update,
        (struct base64_decode_ctx *a, size_t *b, uint8_t *c, size_t d, const char *e), a, b, c, d, e)
FORWARD(NETTLE, int, base64_decode_final, (struct base64_decode_ctx *a), a)
FORWARD(NETTLE, int, memeql_sec, (const void *a, const void *b, size_t c), a, b, c)
FORWARD(NETTLE, void, sha1_init, (struct sha1_ctx *a), a)
FORWARD(NETTLE, void, sha1_update, (struct sha1_ctx *a, size_t b, const uint8_t *c), a, b, c)
FORWARD(NETTLE, void, sha1_digest, (struct sha1_ctx *a, size_t b, uint8_t *c), a, b, c)
FORWARD(NETTLE, void, sha256_init, (struct sha256_ctx *a), a)
FORWARD(NETTLE, void, sha256_update, (struct sha256_ctx *a, size_t b, const uint8_t *c), a, b, c)
FORWARD(NETTLE, void, sha256_digest, (struct sha256_ctx *a, size_t b, uint8_t *c), a, b, c)

FORWARD(PCRE2, void, pcre2_code_free, (pcre2_code *a), a)
FORWARD(PCRE2, pcre2_code *, pcre2_compile,
        (PCRE2_SPTR a, size_t b, uint32_t c, int *d, size_t *e, pcre2_compile_context *f),
        a, b, c, d, e, f)
FORWARD(PCRE2, pcre2_compile_context *, pcre2_compile_context_create, (pcre2_general_context *a), a)
FORWARD(PCRE2, pcre2_general_context *, pcre2_general_context_create,
        (void *(*a)(size_t, void *), void (*b)(void *, void *), void *c), a, b, c)
FORWARD(PCRE2, int, pcre2_get_error_message, (int a, PCRE2_UCHAR *b, size_t c), a, b, c)
FORWARD(PCRE2, int, pcre2_match,
        (const pcre2_code *a, PCRE2_SPTR b, size_t c, size_t d, uint32_t e, pcre2_match_data *f,
         pcre2_match_context *g), a, b, c, d, e, f, g)
FORWARD(PCRE2, pcre2_match_context *, pcre2_match_context_create, (pcre2_general_context *a), a)
FORWARD(PCRE2, void, pcre2_match_context_free, (pcre2_match_context *a), a)
FORWARD(PCRE2, pcre2_match_data *, pcre2_match_data_create,
        (uint32_t a, pcre2_general_context *b), a, b)
FORWARD(PCRE2, void, pcre2_match_data_free, (pcre2_match_data *a), a)
FORWARD(PCRE2, int, pcre2_set_heap_limit, (pcre2_match_context *a, uint32_t b), a, b)
FORWARD(PCRE2, int, pcre2_set_match_limit, (pcre2_match_context *a, uint32_t b), a, b)

FORWARD(UTF8PROC, utf8proc_category_t, utf8proc_category, (int32_t a), a)
FORWARD(UTF8PROC, int, utf8proc_charwidth, (int32_t a), a)
FORWARD(UTF8PROC, utf8proc_ssize_t, utf8proc_decompose_char,
        (int32_t a, int32_t *b, utf8proc_ssize_t c, utf8proc_option_t d, int *e), a, b, c, d, e)
FORWARD(UTF8PROC, utf8proc_ssize_t, utf8proc_encode_char, (int32_t a, uint8_t *b), a, b)
FORWARD(UTF8PROC, const utf8proc_property_t *, utf8proc_get_property, (int32_t a), a)

FORWARD(YAML, void, yaml_document_delete, (yaml_document_t *a), a)
FORWARD(YAML, yaml_node_t *, yaml_document_get_node, (yaml_document_t *a, int b), a, b)
FORWARD(YAML, yaml_node_t *, yaml_document_get_root_node, (yaml_document_t *a), a)
FORWARD(YAML, void, yaml_parser_delete, (yaml_parser_t *a), a)
FORWARD(YAML, int, yaml_parser_initialize, (yaml_parser_t *a), a)
FORWARD(YAML, int, yaml_parser_load, (yaml_parser_t *a, yaml_document_t *b), a, b)
FORWARD(YAML, int, yaml_parser_scan, (yaml_parser_t *a, yaml_token_t *b), a, b)
FORWARD(YAML, void, yaml_parser_set_input_string,
        (yaml_parser_t *a, const unsigned char *b, size_t c), a, b, c)
FORWARD(YAML, void, yaml_token_delete, (yaml_token_t *a), a)

FORWARD(HTTP_PARSER, const char *, http_method_str, (enum http_method a), a)
FORWARD(HTTP_PARSER, size_t, http_parser_execute,
        (http_parser *a, const http_parser_settings *b, const char *c, size_t d), a, b, c, d)
FORWARD(HTTP_PARSER, void, http_parser_init, (http_parser *a, enum http_parser_type b), a, b)
FORWARD(HTTP_PARSER, int, http_parser_parse_url,
        (const char *a, size_t b, int c, struct http_parser_url *d), a, b, c, d)
FORWARD(HTTP_PARSER, void, http_parser_pause, (http_parser *a, int b), a, b)
FORWARD(HTTP_PARSER, void, http_parser_url_init, (struct http_parser_url *a), a)
FORWARD(HTTP_PARSER, int, http_should_keep_alive, (const http_parser *a), a)
FORWARD(HTTP_PARSER, const char *, http_status_str, (enum http_status a), a)
/* clang-format on */
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
