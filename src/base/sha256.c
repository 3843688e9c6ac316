/* Nettle, and not libcrypto: every worker is a new process, and loading libcrypto would cost each
 * more than all else that it does to start. */
#include "base/sha256.h"

#include <unistd.h>

static struct hash to_hex(const unsigned char bytes[SHA256_DIGEST_SIZE])
{
    struct hash hash = { 0 };
    for (size_t i = 0; i < SHA256_DIGEST_SIZE; i++) {
        hash.hex[2 * i] = HEX_DIGITS[bytes[i] >> 4];
        hash.hex[2 * i + 1] = HEX_DIGITS[bytes[i] & 15];
    }
    return hash;
}

void sha256_start(struct sha256 *sha)
{
    sha256_init(&sha->context);
}

void sha256_add(struct sha256 *sha, struct str bytes)
{
    if (bytes.len)
        sha256_update(&sha->context, bytes.len, (const uint8_t *)bytes.ptr);
}

struct hash sha256_finish(struct sha256 *sha)
{
    unsigned char bytes[SHA256_DIGEST_SIZE];
    sha256_digest(&sha->context, sizeof(bytes), bytes);
    return to_hex(bytes);
}

struct hash sha256_of(struct str bytes)
{
    struct sha256 sha;
    sha256_start(&sha);
    sha256_add(&sha, bytes);
    return sha256_finish(&sha);
}

bool hash_parse(struct str hex, struct hash *out)
{
    if (hex.len != SHA256_HEX_LEN || !str_only(hex, HEX_DIGITS))
        return false;
    *out = (struct hash){ 0 };
    memcpy(out->hex, hex.ptr, hex.len);
    return true;
}

int random_hex(char *out, size_t size, struct error *err)
{
    unsigned char bytes[SHA256_DIGEST_SIZE];
    if (getentropy(bytes, sizeof(bytes)) < 0)
        return error_errno(err, "cannot get random bytes");
    struct hash hash = to_hex(bytes);
    size_t len = LESSER(size - 1, SHA256_HEX_LEN);
    memcpy(out, hash.hex, len);
    out[len] = '\0';
    return 0;
}
