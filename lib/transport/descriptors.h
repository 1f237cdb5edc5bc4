/*
 * descriptors.h - the transport's share of the process's file descriptors.
 *
 * The rest is left for the database and the admin server, which must be able to connect however
 * many calls hang. Connections are kept for reuse only while under half of the share is in use, so
 * idle ones never crowd out a call. Thread-safe.
 */
#pragma once

#include <stddef.h>

/* What libcurl holds open: a socket pair to wake each multi handle; a pair and the resolver's
 * socket during a name lookup; a socket for each address family while it connects. */
constexpr int DESCRIPTORS_MULTI = 2;
constexpr int DESCRIPTORS_LOOKUP = 3;
constexpr int DESCRIPTORS_DIAL = 2;
constexpr int DESCRIPTORS_SOCKET = 1;

#define DESCRIPTORS_EXHAUSTED "not sent: out of file descriptors; raise LimitNOFILE or ulimit -n"

struct descriptors {
    size_t share;
    _Atomic size_t used;
};

/* Reads the process's limit. */
void descriptors_init(struct descriptors *descriptors);

/* Changes the caller's holding from `*held` to `wanted`. False, with no change, if that is more
 * than is left. */
bool descriptors_hold(struct descriptors *descriptors, size_t *held, size_t wanted);

bool descriptors_scarce(const struct descriptors *descriptors);

/* How many calls fit, if each goes to another endpoint. */
size_t descriptors_call_capacity(const struct descriptors *descriptors);
