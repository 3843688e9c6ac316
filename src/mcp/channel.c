#include "mcp/channel.h"

#include <errno.h>
#include <sys/socket.h>

#include "base/file.h"
#include "sandbox/handover.h"

int channel_make(int *ours, int *theirs, struct error *err)
{
    struct timeval patience = { .tv_sec = 30 }; /* half a packet must not hold us for ever */
    if (handover_pair(SOCK_STREAM, ours, theirs, err) < 0)
        return -1;
    if (setsockopt(*ours, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof(patience)) < 0 ||
        setsockopt(*ours, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof(patience)) < 0)
        return error_errno(err, "cannot set up a socket");
    return 0;
}

int packet_send(int fd, const struct packet *packet)
{
    AUTO_ARENA struct arena scratch = { 0 };
    struct buf out = { .arena = &scratch };
    struct packet_header head = packet->head;
    for (size_t i = 0; i < FIELD_COUNT; i++)
        head.length[i] = packet->field[i].len;
    buf_add(&out, (struct str){ (const char *)&head, sizeof(head) });
    for (size_t i = 0; i < FIELD_COUNT; i++)
        buf_add(&out, packet->field[i]);
    return fd_write_all(fd, buf_str(&out));
}

int packet_receive(struct arena *arena, int fd, size_t max, struct packet *out)
{
    size_t total = 0;
    if (fd_read_exactly(fd, &out->head, sizeof(out->head)) < 0)
        return -1;
    for (size_t i = 0; i < FIELD_COUNT; i++) {
        if (out->head.length[i] > max - total) {
            errno = EMSGSIZE;
            return -1;
        }
        total += out->head.length[i];
    }
    char *bytes = arena_alloc(arena, total + 1);
    if (fd_read_exactly(fd, bytes, total) < 0)
        return -1;
    for (size_t i = 0; i < FIELD_COUNT; i++) {
        out->field[i] = (struct str){ bytes, out->head.length[i] };
        bytes += out->head.length[i];
    }
    return 0;
}

struct str digest_to_field(const struct digest *digest)
{
    if (!digest || digest->state == DIGEST_NOT_OBSERVED)
        return STR("");
    return digest->state == DIGEST_KNOWN ? str_of(digest->value.hex) : STR("none");
}

struct digest digest_from_field(enum profile profile, struct str field)
{
    struct digest digest = { .profile = profile };
    if (field.len)
        digest.state = hash_parse(field, &digest.value) ? DIGEST_KNOWN : DIGEST_NOT_DIGESTIBLE;
    return digest;
}

struct item packet_item(const struct packet *packet)
{
    return (struct item){ .kind = (enum item_kind)packet->head.kind,
                          .name = packet->field[FIELD_NAME],
                          .digest = digest_from_field(PROFILE_DEFINITION,
                                                      packet->field[FIELD_OBSERVED]) };
}
