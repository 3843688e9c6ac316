#include "confined/remote/authorities.h"

#include <stdlib.h>

#include "base/file.h"
#include "base/path.h"

#define BUNDLE_MAX (16 * MIB)

static int add_file(struct buf *pem, const char *path, struct error *err)
{
    AUTO_ARENA struct arena scratch = { 0 };
    struct str text;
    if (file_read(&scratch, path, BUNDLE_MAX, &text, err) < 0)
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

int authorities_read(struct arena *arena, struct str *out, struct error *err)
{
    struct buf pem = { .arena = arena };
    struct error ignored;
    for (const char *const *name = WORDS("SSL_CERT_FILE", "CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE");
         *name && !pem.len; name++) {
        struct str path = str_of(getenv(*name));
        if (path.len && add_file(&pem, path.ptr, err) < 0)
            return error_prefix(err, "%s", *name);
    }
    for (const char *const *path =
             WORDS("/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt",
                   "/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem");
         *path && !pem.len; path++)
        add_file(&pem, *path, &ignored);
    add_folders(&pem, str_of(getenv("SSL_CERT_DIR")));
    /* Node goes on without one that it cannot read, so users have stale ones. */
    add_file(&pem, str_of(getenv("NODE_EXTRA_CA_CERTS")).ptr, &ignored);
    buf_putc(&pem, '\n');
    *out = buf_str(&pem);
    return 0;
}
