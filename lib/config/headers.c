#include "config/headers.h"

#include "base/alloc.h"
#include "config/credentials.h"
#include "config/settings.h"
#include "config/url.h"
#include "config/values.h"

#include <string.h>

static bool is_among(const char *name, const char *const *names)
{
    while (*names != nullptr && strcasecmp(name, *names) != 0)
        names++;
    return *names != nullptr;
}

const char *headers_reserved_for(const struct endpoint_config *endpoint, const char *name)
{
    static const char *const framing[] = {"Connection", "Content-Length", "Expect",
                                          "Host",       "Keep-Alive",     "Proxy-Connection",
                                          "TE",         "Trailer",        "Transfer-Encoding",
                                          "Upgrade",    nullptr};
    static const char *const signing[] = {"webhook-id", "webhook-timestamp", "webhook-signature",
                                          nullptr};
    static const char *const aws[] = {"X-Amz-Date", "X-Amz-Content-Sha256", "X-Amz-Security-Token",
                                      nullptr};
    bool logs_in = endpoint->auth.kind != AUTH_NONE ||
                   (endpoint->url != nullptr && url_split(endpoint->url).user.start != nullptr);

    if (is_among(name, framing))
        return "the connection";
    if (strcasecmp(name, "Outbox-Scheduled-At") == 0)
        return "timers";
    if (endpoint->signing_key_count > 0 && is_among(name, signing))
        return "signing_secrets";
    if ((logs_in && strcasecmp(name, "Authorization") == 0) ||
        (endpoint->auth.kind == AUTH_AWS && is_among(name, aws)))
        return "the endpoint's credentials";
    return nullptr;
}

/* The first of the map's first `count` entries with this name, or nullptr. */
static const struct entry *find_name(const struct node *map, size_t count, const char *name)
{
    for (size_t i = 0; i < count; i++)
        if (strcasecmp(map->entries[i].key->text, name) == 0)
            return &map->entries[i];
    return nullptr;
}

static bool add_header(struct reader *reader, const struct entry *entry,
                       struct endpoint_config *endpoint)
{
    const char *name = entry->key->text;
    const char *owner = headers_reserved_for(endpoint, name);
    struct value value;

    if (owner == nullptr && strcasecmp(name, endpoint->idempotency_header) == 0)
        owner = "the idempotency key";
    if (owner != nullptr)
        return reader_fail(reader, entry->key, "headers: %s is reserved for %s; remove it", name,
                           owner);
    if (!reader_expand(reader, name, entry->value, &value))
        return false;
    value.setting = &settings[settings_row("headers")];

    struct header *header = &endpoint->headers[endpoint->header_count++];

    header->name = holdings_keep(reader->kept, xstrdup(name));
    credentials_in_header(reader->kept, name, &value.expansion);
    return value_text_or_blank(&value, &header->value);
}

/* Adds the headers of `map` that `overrides` does not name. */
static bool add_map(struct reader *reader, const struct node *map, const struct node *overrides,
                    struct endpoint_config *endpoint)
{
    for (size_t i = 0; i < map->count; i++) {
        const struct entry *entry = &map->entries[i];
        const char *name = entry->key->text;

        if (!value_is_token(name))
            return reader_fail(reader, entry->key,
                               "headers: this is not a header's name; write \"Name: value\"");
        if (find_name(map, i, name) != nullptr)
            return reader_fail(reader, entry->key,
                               "headers: %s is repeated in another letter case; remove one", name);
        if (entry->value->type != NODE_NULL &&
            find_name(overrides, overrides->count, name) == nullptr &&
            !add_header(reader, entry, endpoint))
            return false;
    }
    return true;
}

bool headers_read(struct reader *reader, const struct node *inherited, const struct node *own,
                  struct endpoint_config *endpoint)
{
    static const struct node none = {.type = NODE_MAP};

    inherited = inherited != nullptr ? inherited : &none;
    own = own != nullptr ? own : &none;
    if (inherited->count + own->count > LIMIT_ENTRIES)
        return reader_fail(reader, own->count > 0 ? own : inherited, "more than %d headers",
                           LIMIT_ENTRIES);
    endpoint->headers =
        holdings_array(reader->kept, inherited->count + own->count, sizeof *endpoint->headers);
    return add_map(reader, inherited, own, endpoint) && add_map(reader, own, &none, endpoint);
}
