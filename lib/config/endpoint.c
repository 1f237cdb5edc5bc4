#include "config/endpoint.h"

#include "base/alloc.h"
#include "config/certificates.h"
#include "config/credentials.h"
#include "config/headers.h"
#include "config/url.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

static const char *const auth_names[] = {
    [AUTH_BEARER] = "auth.bearer",
    [AUTH_BASIC] = "auth.basic",
    [AUTH_OAUTH2] = "auth.oauth2",
    [AUTH_AWS] = "auth.aws",
};

static const char *const kind_names[] = {
    [ENDPOINT_HTTP] = "an HTTP",
    [ENDPOINT_SMTP] = "an SMTP",
    [ENDPOINT_FUNCTION] = "a function",
};

/* An endpoint while it is being read. */
struct draft {
    struct reader *reader;
    const struct node *name;
    const struct inheritance *inheritance;
    struct layer own;
    struct layer merged; /* `own` over the defaults that apply */
    struct endpoint_config *endpoint;
};

/* Fails at the line that set `name`, be it the endpoint's or in `defaults`. */
static bool fail_at(const struct draft *draft, const char *name, const char *problem)
{
    const struct entry *slot = layer_get(&draft->merged, name);

    return reader_fail(draft->reader, slot != nullptr ? slot->key : draft->name, "%s", problem);
}

static const struct node *value_of(const struct layer *layer, const char *name)
{
    const struct entry *slot = layer_get(layer, name);

    return slot != nullptr ? slot->value : nullptr;
}

static bool find_auth_kind(const struct reader *reader, const struct layer *layer,
                           enum auth_kind *found)
{
    *found = AUTH_NONE;
    for (enum auth_kind kind = AUTH_BEARER; kind < COUNT_OF(auth_names); kind++) {
        const struct entry *slot = layer_get(layer, auth_names[kind]);

        if (slot != nullptr && *found != AUTH_NONE)
            return reader_fail(reader, slot->key, "%s cannot go with %s; keep one",
                               auth_names[kind], auth_names[*found]);
        if (slot != nullptr)
            *found = kind;
    }
    return true;
}

bool endpoint_read_defaults(struct reader *reader, const struct node *map,
                            struct inheritance *inheritance)
{
    struct layer *defaults = &inheritance->defaults;
    struct endpoint_config unused = {};

    reader->scope = "defaults";
    return layer_read(defaults, reader, map, FOR_ENDPOINT) &&
           find_auth_kind(reader, defaults, &unused.auth.kind) &&
           layer_parse(defaults, &inheritance->built_ins, reader, FOR_ENDPOINT, &unused) &&
           headers_read(reader, nullptr, value_of(defaults, "headers"), &unused);
}

static bool read_name(struct draft *draft)
{
    const char *name = draft->name->text;
    size_t length = strlen(name);

    draft->reader->scope = nullptr;
    if (length == 0 || length > LIMIT_NAME_BYTES)
        return reader_fail(draft->reader, draft->name, "an endpoint's name takes 1 to %d bytes",
                           LIMIT_NAME_BYTES);
    for (const unsigned char *c = (const unsigned char *)name; *c != '\0'; c++)
        if (iscntrl(c[0]) || (c[0] == 0xc2 && c[1] < 0xa0)) /* U+0080 to U+009F */
            return reader_fail(draft->reader, draft->name,
                               "an endpoint's name cannot hold a control character");
    draft->endpoint->name = holdings_keep(draft->reader->kept, xstrdup(name));
    draft->reader->scope = name;
    return true;
}

/* Also says whether the URL holds a login. */
static bool find_kind(struct draft *draft, bool *url_logs_in)
{
    const struct layer *deciding = &draft->own;
    struct value url;

    if (layer_get(deciding, "url") == nullptr && layer_get(deciding, "function") == nullptr)
        deciding = &draft->merged;
    if (layer_get(deciding, "function") != nullptr) {
        draft->endpoint->kind = ENDPOINT_FUNCTION;
        return layer_get(deciding, "url") == nullptr ||
               fail_at(draft, "function", "url cannot go with function; keep one");
    }
    if (layer_get(deciding, "url") == nullptr)
        return fail_at(draft, "url",
                       "an endpoint needs \"url\" or \"function\", indented under it");
    if (!reader_expand(draft->reader, "url", value_of(deciding, "url"), &url))
        return false;
    draft->endpoint->kind = strncasecmp(url.text, "smtp", 4) == 0 ? ENDPOINT_SMTP : ENDPOINT_HTTP;
    *url_logs_in = url_split(url.text).user.start != nullptr;
    return true;
}

/* Leaves in `merged` only what applies: a stray default is dropped, a stray setting refused. */
static bool merge(struct draft *draft)
{
    struct endpoint_config *endpoint = draft->endpoint;
    bool url_logs_in = false;
    enum auth_kind own_auth;

    draft->merged = draft->inheritance->defaults;
    layer_cover(&draft->merged, &draft->own);
    if (!find_kind(draft, &url_logs_in) || !find_auth_kind(draft->reader, &draft->own, &own_auth))
        return false;
    for (size_t row = 0; row < SETTING_COUNT; row++) {
        const struct entry *own = &draft->own.slots[row];

        if ((settings[row].places & 1U << endpoint->kind) != 0)
            continue;
        if (own->value != nullptr && own->value->type != NODE_NULL)
            return reader_fail(draft->reader, own->key,
                               "%s does not apply to %s endpoint; remove it", settings[row].name,
                               kind_names[endpoint->kind]);
        draft->merged.slots[row] = (struct entry){};
    }
    if (url_logs_in && own_auth != AUTH_NONE)
        return fail_at(draft, "auth", "auth cannot go with a login in the url; keep one");
    /* The endpoint's own way to log in replaces an inherited one of another kind. */
    for (enum auth_kind kind = AUTH_BEARER; kind < COUNT_OF(auth_names); kind++)
        if (kind != own_auth && (own_auth != AUTH_NONE || url_logs_in))
            layer_clear(&draft->merged, auth_names[kind]);
    return find_auth_kind(draft->reader, &draft->merged, &endpoint->auth.kind);
}

/* 2 for the endpoint's own setting, 1 for one of `defaults`, 0 for a built-in one. */
static int nearness(const struct draft *draft, const char *name)
{
    return (layer_get(&draft->own, name) != nullptr) + (layer_get(&draft->merged, name) != nullptr);
}

/* "max: 200ms" alone is no mistake: the nearer setting pulls the other along. */
static bool settle_backoff(const struct draft *draft)
{
    struct retry_config *retry = &draft->endpoint->retry;

    if (retry->first <= retry->max)
        return true;
    if (nearness(draft, "retry.first") == nearness(draft, "retry.max"))
        return fail_at(draft, "retry.first", "retry.first is longer than retry.max");
    if (nearness(draft, "retry.first") > nearness(draft, "retry.max"))
        retry->max = retry->first;
    else
        retry->first = retry->max;
    return true;
}

static bool settle_auth(const struct draft *draft)
{
    const struct auth_config *auth = &draft->endpoint->auth;
    struct holdings *kept = draft->reader->kept;

    if (auth->kind == AUTH_OAUTH2)
        credentials_in_login(kept, auth->oauth2.client_id, auth->oauth2.client_secret);
    if (auth->kind != AUTH_BASIC)
        return true;
    credentials_in_login(kept, auth->basic.user, auth->basic.password);
    return draft->endpoint->kind != ENDPOINT_HTTP || strchr(auth->basic.user, ':') == nullptr ||
           fail_at(draft, "auth.basic.user", "auth.basic.user cannot hold a colon");
}

static bool check_http(const struct draft *draft)
{
    const struct endpoint_config *endpoint = draft->endpoint;
    const char *key_header = endpoint->idempotency_header;
    bool sends_no_body =
        strcmp(endpoint->method, "GET") == 0 || strcmp(endpoint->method, "HEAD") == 0;

    if (endpoint->batch > 0 && endpoint->delivery == AT_MOST_ONCE)
        return fail_at(draft, "batch",
                       "batch cannot go with at_most_once, since a rejected batch is sent again in "
                       "parts; give this endpoint \"batch: none\"");
    if (endpoint->batch > 0 && (endpoint->encoding == ENCODING_FORM || sends_no_body))
        return fail_at(draft, "batch",
                       "batch sends a JSON body, so it cannot go with \"encoding: form\", GET or "
                       "HEAD; give this endpoint \"batch: none\"");
    if (endpoint->success_status.count == 0)
        return fail_at(draft, "success_status",
                       "success_status is empty, so nothing could succeed");
    if (headers_reserved_for(endpoint, key_header) != nullptr ||
        strcasecmp(key_header, "Content-Type") == 0)
        return fail_at(draft, "idempotency_header",
                       "idempotency_header names a header that has another job");
    return true;
}

/* Each set of files once: reading a bundle takes tens of milliseconds, and `defaults` may give it
 * to thousands of endpoints. */
static bool check_tls(const struct draft *draft)
{
    const struct tls_config *tls = &draft->endpoint->tls;
    const char *culprit = nullptr;
    struct error problem;

    if (tls->key != nullptr && tls->cert == nullptr)
        return fail_at(draft, "tls.key", "tls.key needs tls.cert");
    if (tls->ca == nullptr && tls->cert == nullptr)
        return true;

    char *files =
        xasprintf("%s\n%s\n%s", tls->ca != nullptr ? tls->ca : "",
                  tls->cert != nullptr ? tls->cert : "", tls->key != nullptr ? tls->key : "");

    if (json_object_get(draft->reader->sound_tls, files) == nullptr)
        culprit = certificates_check(tls, &problem);
    json_object_set_new_nocheck(draft->reader->sound_tls, files, json_true());
    free(files);
    return culprit == nullptr || fail_at(draft, culprit, problem.text);
}

static bool check_combination(const struct draft *draft)
{
    const struct endpoint_config *endpoint = draft->endpoint;

    if (endpoint->kind == ENDPOINT_SMTP && endpoint->from == nullptr)
        return fail_at(draft, "url", "an SMTP endpoint needs \"from\", the sender's address");
    return endpoint->kind != ENDPOINT_HTTP || check_http(draft);
}

static bool read_headers(const struct draft *draft)
{
    if (layer_get(&draft->merged, "headers") == nullptr)
        return true;
    return headers_read(draft->reader, value_of(&draft->inheritance->defaults, "headers"),
                        value_of(&draft->own, "headers"), draft->endpoint);
}

bool endpoint_read(struct reader *reader, const struct entry *entry,
                   const struct inheritance *inheritance, struct endpoint_config *endpoint)
{
    struct draft draft = {
        .reader = reader, .name = entry->key, .inheritance = inheritance, .endpoint = endpoint};

    return read_name(&draft) && layer_read(&draft.own, reader, entry->value, FOR_ENDPOINT) &&
           merge(&draft) && layer_check_required(&draft.merged, reader) &&
           layer_parse(&draft.merged, &inheritance->built_ins, reader, 1U << endpoint->kind,
                       endpoint) &&
           settle_backoff(&draft) && settle_auth(&draft) && check_combination(&draft) &&
           check_tls(&draft) && read_headers(&draft);
}
