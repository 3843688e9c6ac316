/* tls/ owns pinlatch-tls, which holds a subject's secrets and its rules for requests.
 *
 * It can open no file and no socket. Egress accepts the subject's connection, dials the host under
 * its usual checks, and hands both ends over. We speak TLS to each, and a dialogue decides what
 * passes between them. One thread serves every connection, and never waits for one of them. */
#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"
#include "confined/egress/egress.h"
#include "confined/tls/dialogue.h"
#include "confined/tls/openssl.h"
#include "core/message/role.h"

#define RECORD_MAX (16 * KIB)
#define TURNS_MAX 16 /* of one connection, before the others get theirs */

struct tls_end {
    int fd;
    SSL *ssl;
    bool is_secured; /* the handshake is done */
    short waits;     /* the poll events for which OpenSSL has asked */
    bool is_dry;     /* a read would find nothing until poll() says otherwise */
};

struct tls_link {
    struct tls_end subject, host;
    struct dialogue dialogue;
    char input[RECORD_MAX];
    struct str unread; /* of `input`, which is from the subject */
    bool is_host_deaf; /* a write has failed, though a response may still come */
    bool is_lingering; /* we have said all, and discard what the subject still sends */
    bool is_busy;      /* it has more to do without waiting */
    bool is_reported, is_done;
    struct meter_slot *slot;
    uint64_t sent, received; /* as far as the meter has them */
};

static struct tls_service {
    const struct tls_setup *setup;
    SSL_CTX *as_server, *as_client;
    bool has_authorities;
    struct tls_authority authority;
    struct reporter reporter;
    struct meter *meter;
    VEC(struct site) sites;
    VEC(struct tls_link *) links;
} service;

static void report(struct tls_link *link, enum egress_outcome outcome)
{
    const struct host_rule *host = &link->dialogue.site->host;
    struct egress_event event = link->dialogue.request.event;
    event.outcome = outcome;
    event.port = host->port;
    snprintf(event.host, sizeof(event.host), "%s", host->host);
    if (outcome != EGRESS_CONNECTED && !link->is_reported)
        reporter_send_event(&service.reporter, clock_now(), &event);
    link->is_reported |= outcome != EGRESS_CONNECTED;
}

/* Takes the result of a call of OpenSSL's. Returns that if it is positive, 0 if the call must be
 * made again later, and -1 if the connection has ended. */
static int outcome_of(struct tls_end *end, int result)
{
    if (result > 0)
        return result;
    int error = libssl.SSL_get_error(end->ssl, result);
    if (error != SSL_ERROR_WANT_READ && error != SSL_ERROR_WANT_WRITE)
        return -1;
    end->waits |= error == SSL_ERROR_WANT_READ ? POLLIN : POLLOUT;
    return 0;
}

static int shake_hands(struct tls_end *end)
{
    libssl.ERR_clear_error();
    int result = outcome_of(end, libssl.SSL_do_handshake(end->ssl));
    end->is_secured = result > 0;
    return result;
}

/* A read that would only fail costs as much as one that does not, so it is left out. */
static int read_from(struct tls_end *end, char buffer[static RECORD_MAX])
{
    if (end->is_dry) {
        end->waits |= POLLIN;
        return 0;
    }
    libssl.ERR_clear_error();
    int result = outcome_of(end, libssl.SSL_read(end->ssl, buffer, RECORD_MAX));
    end->is_dry = result == 0 || (result > 0 && !libssl.SSL_has_pending(end->ssl));
    return result;
}

/* All or nothing. Until it succeeds, `out` must not change. */
static int write_to(struct tls_end *end, struct buf *out)
{
    libssl.ERR_clear_error();
    int result = outcome_of(end, libssl.SSL_write(end->ssl, out->ptr, (int)out->len));
    if (result)
        out->len = 0;
    return result;
}

/* Some clients say why they will not trust us, and others just leave once they have seen our
 * certificate. */
static enum egress_outcome blame_handshake(const struct tls_end *subject)
{
    int reason = ERR_GET_REASON(libssl.ERR_peek_error());
    OSSL_HANDSHAKE_STATE state = libssl.SSL_get_state(subject->ssl);
    if (state != TLS_ST_BEFORE && state != TLS_ST_SR_CLNT_HELLO)
        return EGRESS_AUTHORITY_DISTRUSTED;
    bool said_nothing = !reason || reason == SSL_R_UNEXPECTED_EOF_WHILE_READING;
    return said_nothing ? EGRESS_CONNECTED : EGRESS_BAD_REQUEST;
}

static bool greet_subject(struct tls_link *link)
{
    int result = shake_hands(&link->subject);
    const char *name = libssl.SSL_get_servername(link->subject.ssl, TLSEXT_NAMETYPE_host_name);
    if (name && !ascii_same(str_of(name), str_of(link->dialogue.site->host.host))) {
        report(link, EGRESS_WRONG_SERVER_NAME);
        result = -1;
    } else if (result < 0) {
        report(link, blame_handshake(&link->subject));
    }
    link->is_done = result < 0;
    return result > 0;
}

/* Reading these takes longer than all the rest of a start, and a listing never needs them. */
static void load_authorities(void)
{
    struct str pem = service.setup->authorities;
    X509_STORE *store = libssl.SSL_CTX_get_cert_store(service.as_client);
    for (const char *end; (end = str_find(pem, STR("-----END ")));) {
        size_t len = (size_t)(end - pem.ptr);
        len += str_until(str_from(pem, len), "\n").len;
        BIO *text = libssl.BIO_new_mem_buf(pem.ptr, (int)len);
        X509 *one = text ? libssl.PEM_read_bio_X509_AUX(text, NULL, NULL, (void *)"") : NULL;
        if (one)
            libssl.X509_STORE_add_cert(store, one);
        libssl.X509_free(one);
        libssl.BIO_free(text);
        pem = str_from(pem, len);
    }
    /* As for curl, a certificate that the user has named need not be a root. */
    libssl.X509_STORE_set_flags(store, X509_V_FLAG_PARTIAL_CHAIN);
    service.has_authorities = true;
}

/* The host hears nothing until a request has been admitted, and no request until it is verified. */
static bool greet_host(struct tls_link *link)
{
    if (!service.has_authorities)
        load_authorities();
    int result = shake_hands(&link->host);
    if (result < 0) {
        char why[200];
        long verdict = libssl.SSL_get_verify_result(link->host.ssl);
        snprintf(why, sizeof(why), "the host cannot be verified (%s)",
                 verdict == X509_V_OK ? "TLS failed"
                                      : libssl.X509_verify_cert_error_string(verdict));
        dialogue_refuse(&link->dialogue, EGRESS_HOST_UNVERIFIED, why);
    }
    return result != 0;
}

/* Each of the steps below returns whether it got anywhere. A side is read only when the other has
 * taken all that was for it, which is the backpressure. */

static bool hear_subject(struct tls_link *link)
{
    struct dialogue *d = &link->dialogue;
    if (!link->unread.len) {
        int got = read_from(&link->subject, link->input);
        link->is_done = got < 0;
        link->unread = (struct str){ link->input, got > 0 ? (size_t)got : 0 };
    }
    size_t before = link->unread.len;
    if (!d->to_host.len && !d->to_subject.len)
        dialogue_from_subject(d, &link->unread);
    return link->unread.len < before;
}

static bool tell_host(struct tls_link *link)
{
    struct buf *out = &link->dialogue.to_host;
    if (!out->len || link->dialogue.is_over)
        return false;
    if (!link->host.is_secured)
        return greet_host(link);
    if (link->is_host_deaf) {
        out->len = 0;
        return true;
    }
    int result = write_to(&link->host, out);
    link->is_host_deaf = result < 0;
    return result != 0;
}

static bool hear_host(struct tls_link *link)
{
    char buffer[RECORD_MAX];
    struct dialogue *d = &link->dialogue;
    if (!link->host.is_secured || d->to_subject.len || d->is_over)
        return false;
    int got = read_from(&link->host, buffer);
    if (got < 0)
        dialogue_host_ended(d);
    else
        dialogue_from_host(d, (struct str){ buffer, (size_t)got });
    return got != 0;
}

static bool tell_subject(struct tls_link *link)
{
    struct dialogue *d = &link->dialogue;
    if (d->is_over) /* before the subject can learn of a refusal */
        report(link, d->request.event.outcome);
    if (d->to_subject.len) {
        int result = write_to(&link->subject, &d->to_subject);
        link->is_done |= result < 0;
        return result > 0;
    }
    if (!d->is_over)
        return false;
    /* To close with unread bytes would reset the connection, and could lose our last words. */
    link->is_done |= d->is_cut;
    link->is_lingering = !d->is_cut;
    if (link->is_lingering)
        libssl.SSL_shutdown(link->subject.ssl);
    fd_close(&link->host.fd);
    return true;
}

static bool linger(struct tls_link *link)
{
    ssize_t got = read(link->subject.fd, link->input, sizeof(link->input));
    link->subject.waits = POLLIN;
    link->is_done = got == 0 || (got < 0 && errno != EAGAIN);
    return got > 0;
}

static bool take_turn(struct tls_link *link)
{
    link->subject.waits = link->host.waits = 0;
    if (link->is_lingering)
        return linger(link);
    if (!link->subject.is_secured)
        return greet_subject(link);
    bool has_moved = hear_subject(link);
    if (link->is_done)
        return false;
    has_moved |= tell_host(link);
    has_moved |= hear_host(link);
    return tell_subject(link) || has_moved;
}

/* Counts the bytes on the wire to the host, as egress does for the connections that it relays. */
static void count_bytes(struct tls_link *link)
{
    BIO *wire = libssl.SSL_get_rbio(link->host.ssl);
    uint64_t sent = libssl.BIO_number_written(wire);
    uint64_t received = libssl.BIO_number_read(wire);
    meter_add(&link->slot->sent, sent - link->sent);
    meter_add(&link->slot->received, received - link->received);
    link->sent = sent;
    link->received = received;
}

static void link_free(struct tls_link *link)
{
    meter_close(link->slot, clock_now());
    libssl.SSL_free(link->subject.ssl);
    libssl.SSL_free(link->host.ssl);
    fd_close(&link->subject.fd);
    fd_close(&link->host.fd);
    dialogue_free(&link->dialogue);
    free(link);
}

static bool expect_name(SSL *ssl, const struct host_rule *host)
{
    X509_VERIFY_PARAM *expected = libssl.SSL_get0_param(ssl);
    if (host->form == HOST_ADDRESS)
        return libssl.X509_VERIFY_PARAM_set1_ip_asc(expected, host->host);
    return libssl.X509_VERIFY_PARAM_set1_host(expected, host->host, 0) &&
           libssl.SSL_ctrl(ssl, SSL_CTRL_SET_TLSEXT_HOSTNAME, TLSEXT_NAMETYPE_host_name,
                           (void *)host->host);
}

static void add_link(struct arena *arena, const struct site *site, const int fds[static 2])
{
    struct tls_link *link = memory_resize(NULL, sizeof(*link));
    *link = (struct tls_link){ .subject = { fds[0], libssl.SSL_new(service.as_server) },
                               .host = { fds[1], libssl.SSL_new(service.as_client) },
                               .is_busy = true };
    link->slot =
        meter_open(service.meter, site->host.host, site->host.port, site->host.host, clock_now());
    dialogue_start(&link->dialogue, site);
    if (service.links.len == EGRESS_MAX_CONNECTIONS || !link->subject.ssl || !link->host.ssl ||
        !libssl.SSL_set_fd(link->subject.ssl, fds[0]) ||
        !libssl.SSL_set_fd(link->host.ssl, fds[1]) || !expect_name(link->host.ssl, &site->host)) {
        report(link, EGRESS_UNREACHABLE);
        link_free(link);
        return;
    }
    libssl.SSL_set_accept_state(link->subject.ssl);
    libssl.SSL_set_connect_state(link->host.ssl);
    VEC_ADD(arena, &service.links, link);
}

/* `ready` has two entries for each of the `count` links. */
static void serve_links(const struct pollfd *ready, size_t count)
{
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        struct tls_link *link = service.links.at[i];
        link->subject.is_dry &= !ready[0].revents;
        link->host.is_dry &= !ready[1].revents;
        link->is_busy |= ready[0].revents || ready[1].revents;
        ready += 2;
        for (int turn = 0; turn < TURNS_MAX && link->is_busy && !link->is_done; turn++) {
            link->is_busy = take_turn(link);
            count_bytes(link);
        }
        if (link->is_done)
            link_free(link);
        else
            service.links.at[kept++] = link;
    }
    service.links.len = kept;
}

static struct pollfd interest(const struct tls_end *end)
{
    return (struct pollfd){ end->waits ? end->fd : -1, end->waits, 0 };
}

static int run_tls(struct role_start *start, struct error *err)
{
    VEC(struct pollfd) waits = { 0 };
    if (channel_send(start->channel, MSG(tls_authority, &service.authority), NEVER, err) < 0)
        return -1;
    for (;;) {
        const size_t sites = service.sites.len;
        const size_t links = service.links.len;
        bool is_busy = false;
        waits.len = 0;
        for (size_t i = 0; i < sites; i++)
            VEC_ADD(start->arena, &waits, { start->fds.at[TLS_FD_HOSTS + i], POLLIN, 0 });
        for (size_t i = 0; i < links; i++) {
            const struct tls_link *link = service.links.at[i];
            VEC_ADD(start->arena, &waits, interest(&link->subject));
            VEC_ADD(start->arena, &waits, interest(&link->host));
            is_busy |= link->is_busy;
        }
        if (poll(waits.at, waits.len, is_busy ? 0 : -1) < 0 && errno != EINTR)
            return error_errno(err, "cannot wait for the sandbox");
        serve_links(waits.at + sites, links);
        for (size_t i = 0; i < sites; i++) {
            int fds[2];
            if (waits.at[i].revents & POLLHUP)
                return 0; /* egress has ended, and the subject's network with it */
            if (waits.at[i].revents && fd_receive(waits.at[i].fd, fds, COUNT_OF(fds)) == 1)
                add_link(start->arena, &service.sites.at[i], fds);
        }
    }
}

static int choose_protocol(SSL *ssl, const unsigned char **out, unsigned char *out_len,
                           const unsigned char *offered, unsigned offered_len, void *context)
{
    static const unsigned char ours[] = "\x08http/1.1";
    (void)ssl, (void)context;
    int found = libssl.SSL_select_next_proto((unsigned char **)out, out_len, ours, sizeof(ours) - 1,
                                             offered, offered_len);
    return found == OPENSSL_NPN_NEGOTIATED ? SSL_TLSEXT_ERR_OK : SSL_TLSEXT_ERR_ALERT_FATAL;
}

static SSL_CTX *make_context(const SSL_METHOD *method)
{
    SSL_CTX *context = libssl.SSL_CTX_new(method);
    if (!context ||
        !libssl.SSL_CTX_ctrl(context, SSL_CTRL_SET_MIN_PROTO_VERSION, TLS1_2_VERSION, NULL))
        return NULL;
    libssl.SSL_CTX_set_options(context, SSL_OP_NO_RENEGOTIATION | SSL_OP_NO_TICKET);
    libssl.SSL_CTX_set_num_tickets(context, 0);
    libssl.SSL_CTX_ctrl(context, SSL_CTRL_SET_SESS_CACHE_MODE, SSL_SESS_CACHE_OFF, NULL);
    libssl.SSL_CTX_ctrl(context, SSL_CTRL_SET_READ_AHEAD, 1, NULL);
    return context;
}

/* Making the certificates also has OpenSSL open all that it would otherwise open later. */
static int prepare_tls(struct role_start *start, struct error *err)
{
    service.setup = start->setup;
    reporter_init(&service.reporter, start->fds.at[TLS_FD_EVENTS]);
    EACH(host, service.setup->hosts) {
        struct site site;
        if (site_make(start->arena, service.setup, *host, &site, err) < 0)
            return -1;
        VEC_ADD(start->arena, &service.sites, site);
    }
    if (relay_map_meter(&start->fds.at[TLS_FD_METER], &service.meter, err) < 0 ||
        relay_prepare(err) < 0 || libssl_load(err) < 0)
        return -1;
    service.as_server = make_context(libssl.TLS_server_method());
    service.as_client = make_context(libssl.TLS_client_method());
    if (!service.as_server || !service.as_client)
        return error_set(err, "cannot set up libssl");
    libssl.SSL_CTX_set_alpn_select_cb(service.as_server, choose_protocol, NULL);
    libssl.SSL_CTX_set_verify(service.as_client, SSL_VERIFY_PEER, NULL);
    return authority_certify(start->arena, &service.setup->hosts, service.as_server,
                             &service.authority.certificate, err);
}

const struct role tls_role = { "tls", CONFINE_RECEIVING, &tls_setup_shape, prepare_tls,
                               .run = run_tls };
