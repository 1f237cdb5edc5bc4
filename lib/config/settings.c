#include "config/settings.h"

#include "base/alloc.h"
#include "config/config.h"
#include "config/values.h"

#include <assert.h>
#include <string.h>

#define IN_CONFIG(field) .offset = offsetof(struct config, field)
#define IN_ENDPOINT(field) .offset = offsetof(struct endpoint_config, field)

static const char *const log_formats[] = {"text", "json", nullptr};
static const char *const log_levels[] = {"error", "warning", "info", "debug", nullptr};
static const char *const deliveries[] = {"at_least_once", "at_most_once", nullptr};
static const char *const encodings[] = {"json", "form", nullptr};

/* A section's rows follow it directly. */
// clang-format off
const struct setting settings[] = {
    {.name = "database", .places = FOR_FILE, .parse = value_database, IN_CONFIG(database),
     .built_in = "''"},
    {.name = "lease", .places = FOR_FILE, .parse = value_duration, IN_CONFIG(lease),
     .built_in = "10s", .lowest = "2s", .highest = "1h"},
    {.name = "log", .places = FOR_FILE, .shape = SHAPE_SECTION},
    {.name = "log.format", .places = FOR_FILE, .parse = value_choice, IN_CONFIG(log_format),
     .built_in = "text", .choices = log_formats},
    {.name = "log.level", .places = FOR_FILE, .parse = value_log_level, IN_CONFIG(log_level),
     .built_in = "info", .choices = log_levels},
    {.name = "admin", .places = FOR_FILE, .shape = SHAPE_SECTION},
    {.name = "admin.listen", .places = FOR_FILE, .parse = value_listen, IN_CONFIG(admin),
     .required = true},
    {.name = "admin.token", .places = FOR_FILE, .parse = value_admin_token,
     IN_CONFIG(admin.token)},
    {.name = "defaults", .places = FOR_FILE, .shape = SHAPE_MAP},
    {.name = "endpoints", .places = FOR_FILE, .shape = SHAPE_MAP},

    {.name = "url", .places = FOR_REMOTE, .parse = value_url, IN_ENDPOINT(url)},
    {.name = "function", .places = FOR_FUNCTION, .parse = value_function, IN_ENDPOINT(function)},
    {.name = "concurrency", .places = FOR_ENDPOINT, .parse = value_count, IN_ENDPOINT(concurrency),
     .built_in = "32", .lowest = "1", .highest = "100000"},
    {.name = "rate", .places = FOR_ENDPOINT, .parse = value_rate, IN_ENDPOINT(rate),
     .built_in = "unlimited", .lowest = "1/d", .highest = "1000000/s", .word = "unlimited"},
    {.name = "timeout", .places = FOR_ENDPOINT, .parse = value_duration, IN_ENDPOINT(timeout),
     .built_in = "30s", .lowest = "1ms", .highest = "1d"},
    {.name = "delivery", .places = FOR_REMOTE, .parse = value_choice, IN_ENDPOINT(delivery),
     .built_in = "at_least_once", .choices = deliveries},
    {.name = "retry", .places = FOR_ENDPOINT, .shape = SHAPE_SECTION},
    {.name = "retry.first", .places = FOR_ENDPOINT, .parse = value_duration,
     IN_ENDPOINT(retry.first), .built_in = "1s", .lowest = "1ms", .highest = "30d"},
    {.name = "retry.max", .places = FOR_ENDPOINT, .parse = value_duration, IN_ENDPOINT(retry.max),
     .built_in = "10m", .lowest = "1ms", .highest = "30d"},
    {.name = "retry.give_up_after", .places = FOR_ENDPOINT, .parse = value_duration,
     IN_ENDPOINT(retry.give_up_after), .built_in = "23h", .lowest = "1ms", .highest = "3650d",
     .word = "never"},
    {.name = "retry.attempts", .places = FOR_ENDPOINT, .parse = value_count,
     IN_ENDPOINT(retry.attempts), .built_in = "unlimited", .lowest = "1", .highest = "1000000000",
     .word = "unlimited"},
    {.name = "on_success", .places = FOR_ENDPOINT, .parse = value_function,
     IN_ENDPOINT(on_success)},
    {.name = "on_failure", .places = FOR_ENDPOINT, .parse = value_function,
     IN_ENDPOINT(on_failure)},
    {.name = "history", .places = FOR_ENDPOINT, .parse = value_duration, IN_ENDPOINT(history),
     .built_in = "none", .lowest = "1s", .highest = "3650d", .word = "none"},

    {.name = "method", .places = FOR_HTTP, .parse = value_method, IN_ENDPOINT(method),
     .built_in = "POST"},
    {.name = "encoding", .places = FOR_HTTP, .parse = value_choice, IN_ENDPOINT(encoding),
     .built_in = "json", .choices = encodings},
    {.name = "headers", .places = FOR_HTTP, .shape = SHAPE_MAP},
    {.name = "idempotency_header", .places = FOR_HTTP, .parse = value_header_name,
     IN_ENDPOINT(idempotency_header), .built_in = "Idempotency-Key"},
    {.name = "success_status", .places = FOR_HTTP, .shape = SHAPE_LIST, .parse = value_status,
     IN_ENDPOINT(success_status), .built_in = "[2xx]"},
    {.name = "retry_status", .places = FOR_HTTP, .shape = SHAPE_LIST, .parse = value_status,
     IN_ENDPOINT(retry_status), .built_in = "[3xx, 401, 403, 404, 407, 408, 409, 425, 429, 5xx]"},
    {.name = "signing_secrets", .places = FOR_HTTP, .shape = SHAPE_LIST,
     .parse = value_signing_key},
    {.name = "batch", .places = FOR_HTTP, .parse = value_count, IN_ENDPOINT(batch),
     .built_in = "none", .lowest = "1", .highest = "10000", .word = "none"},
    {.name = "from", .places = FOR_SMTP, .parse = value_sender, IN_ENDPOINT(from)},

    {.name = "auth", .places = FOR_REMOTE, .shape = SHAPE_SECTION},
    {.name = "auth.bearer", .places = FOR_HTTP, .parse = value_secret, IN_ENDPOINT(auth.bearer)},
    {.name = "auth.basic", .places = FOR_REMOTE, .shape = SHAPE_SECTION},
    {.name = "auth.basic.user", .places = FOR_REMOTE, .parse = value_text_or_blank,
     IN_ENDPOINT(auth.basic.user), .required = true},
    {.name = "auth.basic.password", .places = FOR_REMOTE, .parse = value_text_or_blank,
     IN_ENDPOINT(auth.basic.password), .required = true},
    {.name = "auth.oauth2", .places = FOR_HTTP, .shape = SHAPE_SECTION},
    {.name = "auth.oauth2.token_url", .places = FOR_HTTP, .parse = value_token_url,
     IN_ENDPOINT(auth.oauth2.token_url), .required = true},
    {.name = "auth.oauth2.client_id", .places = FOR_HTTP, .parse = value_text,
     IN_ENDPOINT(auth.oauth2.client_id), .required = true},
    {.name = "auth.oauth2.client_secret", .places = FOR_HTTP, .parse = value_secret,
     IN_ENDPOINT(auth.oauth2.client_secret), .required = true},
    {.name = "auth.oauth2.scope", .places = FOR_HTTP, .parse = value_text,
     IN_ENDPOINT(auth.oauth2.scope)},
    {.name = "auth.aws", .places = FOR_HTTP, .shape = SHAPE_SECTION},
    {.name = "auth.aws.region", .places = FOR_HTTP, .parse = value_text,
     IN_ENDPOINT(auth.aws.region), .required = true},
    {.name = "auth.aws.service", .places = FOR_HTTP, .parse = value_text,
     IN_ENDPOINT(auth.aws.service), .required = true},
    {.name = "auth.aws.access_key", .places = FOR_HTTP, .parse = value_secret,
     IN_ENDPOINT(auth.aws.access_key), .required = true},
    {.name = "auth.aws.secret_key", .places = FOR_HTTP, .parse = value_secret,
     IN_ENDPOINT(auth.aws.secret_key), .required = true},
    {.name = "auth.aws.session_token", .places = FOR_HTTP, .parse = value_secret,
     IN_ENDPOINT(auth.aws.session_token)},
    {.name = "tls", .places = FOR_REMOTE, .shape = SHAPE_SECTION},
    {.name = "tls.ca", .places = FOR_REMOTE, .parse = value_file, IN_ENDPOINT(tls.ca)},
    {.name = "tls.cert", .places = FOR_REMOTE, .parse = value_file, IN_ENDPOINT(tls.cert)},
    {.name = "tls.key", .places = FOR_REMOTE, .parse = value_file, IN_ENDPOINT(tls.key)},
};
// clang-format on

static_assert(COUNT_OF(settings) == SETTING_COUNT, "SETTING_COUNT must count the rows");

size_t settings_row(const char *name)
{
    size_t row = 0;

    while (row < SETTING_COUNT && strcmp(settings[row].name, name) != 0)
        row++;
    assert(row < SETTING_COUNT);
    return row;
}
