#include "confined/tls/openssl.h"

#include <dlfcn.h>

struct openssl_calls libssl;

#define FIND(name)                                                                                 \
    libssl.name = (__typeof__(libssl.name))dlsym(library, #name);                                  \
    complete &= libssl.name != NULL;

int libssl_load(struct error *err)
{
    bool complete = true;
    void *library = dlopen("libssl.so.3", RTLD_NOW);
    if (!library)
        return error_set(err,
                         "--secret and --request need OpenSSL 3's libssl, which is not installed");
    OPENSSL_CALLS(FIND)
    if (!complete || !libssl.OPENSSL_init_ssl(OPENSSL_INIT_LOAD_CONFIG, NULL))
        return error_set(err, "cannot start libssl");
    return 0;
}
