#include "receiver/connection.h"

#include "base/alloc.h"
#include "loopback.h"
#include "receiver/protocol.h"

#include <err.h>
#include <errno.h>
#include <openssl/err.h>
#include <stdlib.h>
#include <unistd.h>

struct connection {
    const struct service *service;
    int socket;
    SSL *tls;
    struct event *readable;
    struct event *answer_due;
    bool has_spoken;
    struct http1 http1;
    struct http2 *http2; /* nullptr unless agreed on */
    struct buffer output;
};

static int choose_protocol(SSL *, const unsigned char **chosen, unsigned char *chosen_size,
                           const unsigned char *offered, unsigned offered_size, void *)
{
    static const unsigned char http2[] = "\2h2";

    return SSL_select_next_proto((unsigned char **)chosen, chosen_size, http2, sizeof http2 - 1,
                                 offered, offered_size) == OPENSSL_NPN_NEGOTIATED
               ? SSL_TLSEXT_ERR_OK
               : SSL_TLSEXT_ERR_NOACK;
}

void connection_use_tls(struct service *service, const char *certificate, const char *key)
{
    service->tls = must(SSL_CTX_new(TLS_server_method()));
    if (SSL_CTX_use_certificate_chain_file(service->tls, certificate) != 1 ||
        SSL_CTX_use_PrivateKey_file(service->tls, key, SSL_FILETYPE_PEM) != 1)
        errx(1, "cannot use %s and %s", certificate, key);
    /* The same cipher for every sender. */
    SSL_CTX_set_ciphersuites(service->tls, "TLS_AES_128_GCM_SHA256");
    SSL_CTX_set_read_ahead(service->tls, 1);
    if (service->http2)
        SSL_CTX_set_alpn_select_cb(service->tls, choose_protocol, nullptr);
}

static void connection_close(struct connection *connection)
{
    event_free(connection->readable);
    event_free(connection->answer_due);
    SSL_free(connection->tls);
    ERR_clear_error();
    close(connection->socket);
    http1_clear(&connection->http1);
    http2_free(connection->http2);
    buffer_free(&connection->output);
    free(connection);
}

/* Answers are tiny, so a socket that cannot take one has a broken client. */
static void send_output(evutil_socket_t, short, void *context)
{
    struct connection *connection = context;
    struct buffer *output = &connection->output;
    ssize_t sent = connection->tls ? SSL_write(connection->tls, output->data, (int)output->length)
                                   : send(connection->socket, output->data, output->length, 0);

    if (sent == (ssize_t)output->length)
        buffer_truncate(output, 0);
    else
        connection_close(connection);
}

/* Returns 0 if nothing has come yet, and -1 at the end. */
static ssize_t read_some(struct connection *connection, char *bytes, size_t room)
{
    if (connection->tls != nullptr) {
        int size = SSL_read(connection->tls, bytes, (int)room);

        if (size > 0)
            return size;
        return SSL_get_error(connection->tls, size) == SSL_ERROR_WANT_READ ? 0 : -1;
    }
    ssize_t size = recv(connection->socket, bytes, room, 0);
    if (size > 0)
        return size;
    return size < 0 && errno == EAGAIN ? 0 : -1;
}

static void settle_protocol(struct connection *connection)
{
    const unsigned char *name;
    unsigned size = 0;

    if (connection->tls != nullptr)
        SSL_get0_alpn_selected(connection->tls, &name, &size);
    if (size > 0)
        connection->http2 = http2_new();
    connection->has_spoken = true;
    tally_connection(connection->http2 != nullptr);
}

static bool receive(struct connection *connection, const char *bytes, size_t length)
{
    if (!connection->has_spoken)
        settle_protocol(connection);
    return connection->http2
               ? http2_receive(connection->http2, bytes, length, &connection->output)
               : http1_receive(&connection->http1, bytes, length, &connection->output);
}

static void readable(evutil_socket_t socket, short what, void *context)
{
    static char bytes[256 * 1024];
    struct connection *connection = context;
    ssize_t size;

    do {
        size = read_some(connection, bytes, sizeof bytes);
        if (size < 0 || (size > 0 && !receive(connection, bytes, (size_t)size))) {
            connection_close(connection);
            return;
        }
    } while (size > 0 && connection->tls != nullptr && SSL_has_pending(connection->tls));

    if (connection->output.length == 0)
        return;
    if (connection->service->delay != nullptr)
        evtimer_add(connection->answer_due, connection->service->delay);
    else
        send_output(socket, what, connection);
}

void connection_open(const struct service *service, int socket)
{
    struct connection *connection = xcalloc(1, sizeof *connection);

    loopback_send_promptly(socket);
    connection->service = service;
    connection->socket = socket;
    if (service->tls != nullptr) {
        connection->tls = must(SSL_new(service->tls));
        SSL_set_fd(connection->tls, socket);
        SSL_set_accept_state(connection->tls);
    }
    connection->answer_due = must(evtimer_new(service->loop, send_output, connection));
    connection->readable =
        must(event_new(service->loop, socket, EV_READ | EV_PERSIST, readable, connection));
    event_add(connection->readable, nullptr);
}
