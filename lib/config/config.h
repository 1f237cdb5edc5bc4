/*
 * config.h - the file, as validated settings.
 *
 * A config never changes once loaded, so any thread may read it. It is counted, because calls in
 * flight keep the one they started with through a reload. Its secrets are known to base/secrets.h
 * for as long as it lives.
 */
#pragma once

#include "base/clock.h"
#include "base/error.h"
#include "base/log.h"

#include <stddef.h>

#define CONFIG_DEFAULT_PATH "/etc/outboxd/outboxd.yaml"

enum endpoint_kind { ENDPOINT_HTTP, ENDPOINT_SMTP, ENDPOINT_FUNCTION };
enum encoding { ENCODING_JSON, ENCODING_FORM };
enum delivery { AT_LEAST_ONCE, AT_MOST_ONCE };
enum auth_kind { AUTH_NONE, AUTH_BEARER, AUTH_BASIC, AUTH_OAUTH2, AUTH_AWS };

struct retry_config {
    usec first;
    usec max;
    usec give_up_after; /* or NEVER */
    unsigned attempts;  /* 0: unlimited */
};

struct status_rule {
    char *method; /* nullptr: any */
    int lowest;
    int highest;
};

struct status_list {
    struct status_rule *rules;
    size_t count;
};

struct header {
    char *name;
    char *value;
};

struct auth_config {
    enum auth_kind kind;
    char *bearer;
    struct {
        char *user, *password;
    } basic;
    struct {
        char *token_url, *client_id, *client_secret, *scope; /* scope may be nullptr */
    } oauth2;
    struct {
        char *region, *service, *access_key, *secret_key,
            *session_token; /* the last may be nullptr */
    } aws;
};

/* Absolute paths of files that were sound when the config was loaded, or nullptr. */
struct tls_config {
    char *ca, *cert, *key;
};

/* A Standard Webhooks secret, decoded. */
struct signing_key {
    unsigned char *bytes;
    size_t length;
};

struct endpoint_config {
    char *name;
    enum endpoint_kind kind;

    unsigned concurrency;
    double rate; /* calls a second; 0: unlimited */
    usec timeout;
    enum delivery delivery;
    struct retry_config retry;
    unsigned batch; /* 0: each message is its own request */
    usec history;   /* 0: none */

    /* SQL names as written, such as shop.charged or "Shop"."Charged"; or nullptr. */
    char *function, *on_success, *on_failure;

    char *url; /* may hold secrets; nullptr for a function */
    char *method;
    enum encoding encoding;
    struct header *headers;
    size_t header_count;
    char *idempotency_header;
    struct status_list success_status, retry_status;
    struct auth_config auth;
    struct tls_config tls;
    struct signing_key *signing_keys;
    size_t signing_key_count;
    char *from;
};

struct admin_config {
    char *host; /* nullptr: nothing listens */
    unsigned port;
    char *token; /* nullptr: no dashboard */
};

struct config {
    char *database; /* "" leaves it to the PG* variables */
    usec lease;
    enum log_format log_format;
    enum log_level log_level;
    struct admin_config admin;
    struct endpoint_config *endpoints; /* sorted by name, as strcmp() does */
    size_t endpoint_count;
};

/* nullptr on failure, with "FILE:LINE: problem; likely fix" in `err`. The caller releases it. */
[[nodiscard]] const struct config *config_load(const char *path, struct error *err);

/* Reads `database` alone, so that an operator needs none of the endpoints' secrets. The caller
 * frees the result. */
[[nodiscard]] char *config_load_database(const char *path, struct error *err);

/* Thread-safe. config_release(nullptr) does nothing. */
const struct config *config_retain(const struct config *config);
void config_release(const struct config *config);

const struct endpoint_config *config_find_endpoint(const struct config *config, const char *name);

bool status_list_has(const struct status_list *list, const char *method, int status);
