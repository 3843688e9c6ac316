#include "trusted/launch/authorities.h"

#include <stdlib.h>

#include "base/file.h"
#include "base/path.h"

#define PEM_BEGIN "-----BEGIN CERTIFICATE-----"
#define PEM_END "-----END CERTIFICATE-----"

static int add_file(struct buf *pem, const char *path, struct error *err)
{
    AUTO_ARENA struct arena scratch = { 0 };
    struct str text;
    if (file_read(&scratch, path, PEM_MAX, &text, err) < 0)
        return -1;
    if (!str_find(text, STR("CERTIFICATE-----")))
        return error_set(err, "%s holds no certificate in PEM", path);
    buf_add(pem, text);
    buf_putc(pem, '\n');
    return 0;
}

/* OpenSSL finds a certificate in such a folder by a name of the form 5ed36f99.0. */
static void add_folders(struct buf *pem, struct str folders)
{
    AUTO_ARENA struct arena scratch = { 0 };
    struct error ignored;
    for (struct str piece; str_next(&folders, ':', &piece);) {
        const char *folder = str_dup(&scratch, piece);
        struct strv names;
        if (dir_list(&scratch, folder, &names, &ignored) == 0)
            EACH(name, names)
                if (str_only(str_of(*name), HEX_DIGITS "."))
                    add_file(pem, path_join(&scratch, folder, *name), &ignored);
    }
}

struct str authorities_system(struct arena *arena)
{
    struct buf pem = { .arena = arena };
    struct error ignored;
    const char *const *path = SYSTEM_BUNDLES;
    for (; *path && !pem.len; path++)
        add_file(&pem, *path, &ignored);
    return buf_str(&pem);
}

/* A file that cannot be read is no error. Node allows that too, so the variable is often stale. */
struct str authorities_extra(struct arena *arena)
{
    struct buf pem = { .arena = arena };
    struct error ignored;
    add_file(&pem, str_of(getenv("NODE_EXTRA_CA_CERTS")).ptr, &ignored);
    return buf_str(&pem);
}

int authorities_read(struct arena *arena, struct str *out, struct error *err)
{
    struct buf pem = { .arena = arena };
    for (const char *const *name = WORDS("SSL_CERT_FILE", "CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE");
         *name && !pem.len; name++) {
        struct str path = str_of(getenv(*name));
        if (path.len && add_file(&pem, path.ptr, err) < 0)
            return error_prefix(err, "%s", *name);
    }
    if (!pem.len)
        buf_add(&pem, authorities_system(arena));
    add_folders(&pem, str_of(getenv("SSL_CERT_DIR")));
    buf_add(&pem, authorities_extra(arena));
    buf_putc(&pem, '\n');
    *out = buf_str(&pem);
    return 0;
}

struct strv certificates_in(struct arena *arena, struct str pem, struct str more)
{
    struct strv found = { 0 };
    pem = str_of(str_format(arena, "%s\n%s", str_dup(arena, pem), str_dup(arena, more)));
    for (const char *at; (at = str_find(pem, STR(PEM_BEGIN)));) {
        pem = str_from(pem, (size_t)(at - pem.ptr) + strlen(PEM_BEGIN));
        struct str digits = str_until(pem, "-");
        if (str_starts(str_from(pem, digits.len), PEM_END))
            strv_add(arena, &found, str_dup(arena, digits));
    }
    return found;
}

struct str certificates_as_pem(struct arena *arena, const struct strv *certificates)
{
    struct buf out = { .arena = arena };
    EACH(digits, *certificates)
        buf_printf(&out, PEM_BEGIN "%s" PEM_END "\n", *digits);
    return buf_str(&out);
}
