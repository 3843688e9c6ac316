#include "trusted/worker/channel.h"

#include <errno.h>
#include <sys/socket.h>

#include "base/file.h"
#include "trusted/sandbox/linux/handover.h"

int channel_make(int *ours, int *theirs, struct error *err)
{
    struct timeval patience = { .tv_sec = 30 }; /* half a packet must not hold us for ever */
    if (fd_socket_pair(SOCK_STREAM, ours, theirs, err) < 0)
        return -1;
    if (setsockopt(*ours, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof(patience)) < 0 ||
        setsockopt(*ours, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof(patience)) < 0)
        return error_errno(err, "cannot set up a socket");
    return 0;
}

void bundle_add(struct bundle *bundle, const struct packet *first)
{
    struct buf *out = &bundle->bytes;
    if (!out->len)
        buf_add(out, (struct str){ (const char *)&(uint64_t){ 0 }, sizeof(uint64_t) });
    EACH_LINKED(packet, first) {
        struct packet_header head = packet->head;
        for (size_t i = 0; i < FIELD_COUNT; i++)
            head.length[i] = packet->field[i].len;
        buf_add(out, (struct str){ (const char *)&head, sizeof(head) });
        for (size_t i = 0; i < FIELD_COUNT; i++)
            buf_add(out, packet->field[i]);
        bundle->count++;
    }
}

int bundle_send(int fd, struct bundle *bundle)
{
    uint64_t size = bundle->bytes.len - sizeof(size);
    memcpy(bundle->bytes.ptr, &size, sizeof(size));
    return fd_write_all(fd, buf_str(&bundle->bytes));
}

int packet_send(int fd, const struct packet *first)
{
    AUTO_ARENA struct arena scratch = { 0 };
    struct bundle bundle = { .bytes.arena = &scratch };
    bundle_add(&bundle, first);
    return bundle_send(fd, &bundle);
}

static bool take_packet(struct str *rest, struct packet *out)
{
    *out = (struct packet){ 0 };
    if (rest->len < sizeof(out->head))
        return false;
    memcpy(&out->head, rest->ptr, sizeof(out->head));
    *rest = str_from(*rest, sizeof(out->head));
    for (size_t i = 0; i < FIELD_COUNT; i++) {
        if (out->head.length[i] > rest->len)
            return false;
        out->field[i] = str_head(*rest, out->head.length[i]);
        *rest = str_from(*rest, out->head.length[i]);
    }
    return true;
}

int packet_receive(struct arena *arena, int fd, size_t max, struct packet *first)
{
    uint64_t size;
    if (fd_read_exactly(fd, &size, sizeof(size)) < 0)
        return -1;
    if (size > max) {
        errno = EMSGSIZE;
        return -1;
    }
    char *bytes = arena_alloc(arena, size + 1);
    if (fd_read_exactly(fd, bytes, size) < 0)
        return -1;
    struct str rest = { bytes, size };
    struct packet *packet = first;
    for (size_t count = 0; count < BUNDLE_MAX && take_packet(&rest, packet); count++) {
        if (!rest.len)
            return 0;
        packet = packet->next = ARENA_NEW(arena, struct packet);
    }
    errno = EBADMSG;
    return -1;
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
