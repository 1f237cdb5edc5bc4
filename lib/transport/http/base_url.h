/* base_url.h - an endpoint's URL, and a message's path within it. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

struct base_url {
    char *origin; /* scheme://host[:port] */
    char *host;   /* as in the Host header */
    char *path;   /* begins with "/" */
    char *query;  /* without the "?"; may be empty */
    char *login;  /* user:password, decoded; nullptr if the URL has neither */
    bool tls;
};

/* The error never quotes `text`, which may hold secrets. Free the URL even after a failure. */
[[nodiscard]] bool base_url_parse(struct base_url *url, const char *text, struct error *err);
void base_url_free(struct base_url *url);

/*
 * Replaces `path` and `query` with those of `base` followed by those in `addition`. Escapes stay as
 * they are, and what a URL cannot hold is escaped. Fails if any server might read the result as
 * lying outside `base`.
 *
 *   /v1/docs?key=k  and  café%2F1?x=1  give  /v1/docs/caf%C3%A9%2F1  and  key=k&x=1
 */
[[nodiscard]] bool base_url_join(const struct base_url *base, const char *addition,
                                 struct buffer *path, struct buffer *query, struct error *err);
