/* connection.h - one client, served with one read and one write per request where it can be. */
#pragma once

#include <event2/event.h>
#include <openssl/ssl.h>

struct service {
    struct event_base *loop;
    const struct timeval *delay; /* before each answer; nullptr for none */
    SSL_CTX *tls;                /* nullptr for none */
    bool http2;                  /* offered to clients; needs TLS, and no delay */
};

/* Exits if the files cannot be used. */
void connection_use_tls(struct service *service, const char *certificate, const char *key);

/* The connection frees itself when the client leaves. */
void connection_open(const struct service *service, int socket);
