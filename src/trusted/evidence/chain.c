#include "trusted/evidence/chain.h"

#include <errno.h>
#include <unistd.h>

#include "base/file.h"

#define HASH_OPENER ",\"hash\":\""
#define HASH_CLOSER "\"}"
#define PREV_OPENER ",\"prev\":\""

/* More than two lines of the only chain that is reopened, the ledger. */
#define TAIL_MAX (16 * KIB)

struct hash chain_origin(void)
{
    struct hash zeros = { 0 };
    memset(zeros.hex, '0', SHA256_HEX_LEN);
    return zeros;
}

/* Strips OPENER, a hash and CLOSER off the end of `rest`. */
static bool strip_hash(struct str *rest, const char *opener, const char *closer, struct hash *out)
{
    size_t digits = rest->len - LESSER(rest->len, SHA256_HEX_LEN + strlen(closer));
    if (!str_ends(*rest, closer) || !str_ends(str_head(*rest, digits), opener))
        return false;
    if (!hash_parse(str_head(str_from(*rest, digits), SHA256_HEX_LEN), out))
        return false;
    rest->len = digits - strlen(opener);
    return true;
}

const char *chain_follow(struct hash *head, struct str line)
{
    struct hash expected = *head;
    struct hash prev;
    if (!strip_hash(&line, HASH_OPENER, HASH_CLOSER, head))
        return "has no hash";
    struct hash actual = sha256_of(line);
    if (!hash_equal(&actual, head) || !strip_hash(&line, PREV_OPENER, "\"", &prev))
        return "was edited";
    return hash_equal(&prev, &expected) ? NULL : "is out of place: one was removed, added or moved";
}

/* Reads the hash of the last whole line, and cuts off any half line after it. */
static int find_head(struct chain *chain, const char *path, struct error *err)
{
    char tail[TAIL_MAX];
    size_t len = (size_t)LESSER(chain->size, (off_t)sizeof(tail));
    if (pread(chain->fd, tail, len, chain->size - (off_t)len) != (ssize_t)len)
        return error_errno(err, "cannot read %s", path);
    const char *end = memrchr(tail, '\n', len);
    size_t whole = end ? (size_t)(end - tail) + 1 : 0;
    struct str line = { tail, whole ? whole - 1 : 0 };
    bool empty = !whole && chain->size == (off_t)len;
    if (!empty && !strip_hash(&line, HASH_OPENER, HASH_CLOSER, &chain->head))
        return error_set(err, "%s is damaged: its last line has no hash; move it aside", path);
    chain->size -= (off_t)(len - whole);
    if (whole < len && ftruncate(chain->fd, chain->size) < 0)
        return error_errno(err, "cannot mend %s", path);
    return 0;
}

int chain_open(struct chain *chain, int fd, const char *path, struct error *err)
{
    *chain = (struct chain){ .fd = fd, .size = lseek(fd, 0, SEEK_END), .head = chain_origin() };
    if (chain->size < 0)
        return error_errno(err, "cannot read %s", path);
    if (chain->size > 0 && find_head(chain, path, err) < 0)
        return -1;
    chain->next = chain->head;
    return 0;
}

void chain_close(struct chain *chain)
{
    fd_close(&chain->fd);
    arena_free(&chain->arena);
}

struct json_writer chain_begin(struct chain *chain)
{
    struct json_writer w = json_compact(&chain->arena);
    buf_room(&w.out, KIB);
    json_open(&w, NULL, '{');
    return w;
}

void chain_end(struct chain *chain, struct json_writer *w)
{
    json_put_text(w, "prev", chain->next.hex);
    chain->next = sha256_of(json_written(w));
    json_put_text(w, "hash", chain->next.hex);
    json_close(w, '}');
    chain->pending.arena = &chain->arena;
    buf_add(&chain->pending, json_line(w));
}

int chain_flush(struct chain *chain)
{
    int status = fd_write_all(chain->fd, (struct str){ chain->pending.ptr, chain->pending.len });
    if (status == 0) {
        chain->size += (off_t)chain->pending.len;
        chain->head = chain->next;
    } else {
        int failure = errno;
        if (ftruncate(chain->fd, chain->size) < 0)
            fd_close(&chain->fd); /* nothing may follow half a line */
        chain->next = chain->head;
        errno = failure;
    }
    arena_free(&chain->arena);
    chain->pending = (struct buf){ 0 };
    return status;
}
