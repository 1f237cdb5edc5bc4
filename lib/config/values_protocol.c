/* The parsers that know HTTP, mail or SQL. */
#include "config/values.h"

#include "base/alloc.h"
#include "config/config.h"
#include "config/credentials.h"
#include "config/url.h"

#include <ctype.h>
#include <openssl/evp.h>
#include <stdlib.h>
#include <string.h>

#define ALPHANUMERIC "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789"
#define SIGNING_PREFIX "whsec_"

constexpr int SHORTEST_SIGNING_KEY = 24;
constexpr int LONGEST_SIGNING_KEY = 64;
constexpr int LONGEST_SQL_NAME = 63;

bool value_is_token(const char *text)
{
    size_t length = strspn(text, ALPHANUMERIC "!#$%&'*+-.^_`|~");

    return length > 0 && length <= LIMIT_NAME_BYTES && text[length] == '\0';
}

static bool read_url(const struct value *value, void *field, bool may_be_mail)
{
    struct span scheme = url_split(value->text).scheme;
    bool is_mail = span_is(scheme, "smtp") || span_is(scheme, "smtps");
    struct error problem;

    if (!value_text(value, field))
        return false;
    if (!span_is(scheme, "http") && !span_is(scheme, "https") && !(is_mail && may_be_mail))
        return value_fail(value, "expected a URL that starts with %s",
                          may_be_mail ? "http://, https://, smtp:// or smtps://"
                                      : "http:// or https://");
    if (!url_check(value->text, &problem))
        return value_fail(value, "%s", problem.text);
    for (size_t i = 0; i < scheme.length; i++)
        value->text[i] = (char)tolower((unsigned char)value->text[i]);
    credentials_in_url(value->reader->kept, &value->expansion);
    return true;
}

bool value_url(const struct value *value, void *field)
{
    return read_url(value, field, true);
}

bool value_token_url(const struct value *value, void *field)
{
    return read_url(value, field, false);
}

/* Puts the method in capitals, in place. */
static bool read_method(char *text)
{
    for (char *c = text; *c != '\0'; c++)
        *c = (char)toupper((unsigned char)*c);
    return value_is_token(text) && isalpha((unsigned char)*text) && strcmp(text, "CONNECT") != 0;
}

bool value_method(const struct value *value, void *field)
{
    *(char **)field = value->text;
    return read_method(value->text) ||
           value_fail(value, "expected an HTTP method, such as POST, PUT or DELETE");
}

bool value_header_name(const struct value *value, void *field)
{
    *(char **)field = value->text;
    return value_is_token(value->text) ||
           value_fail(value, "expected a header's name, with no space or colon");
}

/* "404" or "4xx". */
static bool read_status_range(const char *text, struct status_rule *rule)
{
    if (strlen(text) != 3 || text[0] < '2' || text[0] > '5')
        return false;
    if (strcasecmp(text + 1, "xx") == 0) {
        rule->lowest = (text[0] - '0') * 100;
        rule->highest = rule->lowest + 99;
        return true;
    }
    rule->lowest = rule->highest = (int)strtol(text, nullptr, 10);
    return rule->lowest >= 200;
}

bool value_status(const struct value *value, void *field)
{
    struct status_list *list = field;
    struct status_rule rule = {};
    char *status = value->text;

    if (strchr(status, ' ') != nullptr) {
        rule.method = strsep(&status, " ");
        status += strspn(status, " ");
    }
    if ((rule.method != nullptr && !read_method(rule.method)) || !read_status_range(status, &rule))
        return value_fail(value, "expected a list of statuses from 200 to 599, such as "
                                 "[2xx, 409, DELETE 404]");
    if (list->rules == nullptr)
        list->rules = holdings_array(value->reader->kept, value->list_length, sizeof rule);
    list->rules[list->count++] = rule;
    return true;
}

/* With or without its padding. */
static bool decode_signing_key(const char *text, struct signing_key *key, struct holdings *kept)
{
    size_t digits = strspn(text, ALPHANUMERIC "+/");
    size_t missing = (4 - digits % 4) % 4;

    key->length = digits * 3 / 4;
    if (key->length < SHORTEST_SIGNING_KEY || key->length > LONGEST_SIGNING_KEY || missing == 3)
        return false;

    char *padded = xasprintf("%.*s%.*s", (int)digits, text, (int)missing, "==");
    bool ok = text[digits] == '\0' || strcmp(text, padded) == 0;

    key->bytes = holdings_array(kept, key->length + missing, 1);
    EVP_DecodeBlock(key->bytes, (unsigned char *)padded, (int)(digits + missing));
    holdings_add_secret(kept, text, digits);
    free(padded);
    return ok;
}

bool value_signing_key(const struct value *value, void *field)
{
    struct endpoint_config *endpoint = field;
    struct holdings *kept = value->reader->kept;
    struct signing_key key;

    if (strncmp(value->text, SIGNING_PREFIX, strlen(SIGNING_PREFIX)) != 0 ||
        !decode_signing_key(value->text + strlen(SIGNING_PREFIX), &key, kept))
        return value_fail(value,
                          "expected " SIGNING_PREFIX " and then %d to %d bytes in base64; make one "
                          "with: echo " SIGNING_PREFIX "$(openssl rand -base64 32)",
                          SHORTEST_SIGNING_KEY, LONGEST_SIGNING_KEY);
    holdings_add_secret(kept, value->text, strlen(value->text));
    if (endpoint->signing_keys == nullptr)
        endpoint->signing_keys = holdings_array(kept, value->list_length, sizeof key);
    endpoint->signing_keys[endpoint->signing_key_count++] = key;
    return true;
}

/* What follows the SQL identifier at `text`, or nullptr if there is none. */
static const char *skip_identifier(const char *text)
{
    size_t length = 0;

    if (*text == '"') {
        for (text++; text[0] != '"' || text[1] == '"'; length++) {
            if (*text == '\0')
                return nullptr;
            text += *text == '"' ? 2 : 1;
        }
        text++;
    } else if (!isdigit((unsigned char)*text) && *text != '$') {
        for (; isalnum((unsigned char)*text) || *text == '_' || *text == '$' ||
               (unsigned char)*text >= 0x80;
             text++)
            length++;
    }
    return length > 0 && length <= LONGEST_SQL_NAME ? text : nullptr;
}

/* The name is pasted into a statement, so nothing else may pass. */
bool value_function(const struct value *value, void *field)
{
    const char *rest = skip_identifier(value->text);

    if (rest != nullptr && *rest == '.')
        rest = skip_identifier(rest + 1);
    if (rest == nullptr || *rest != '\0')
        return value_fail(value, "expected a function's name with no arguments, such as "
                                 "shop.charged or '\"Shop\".\"Charged\"'");
    return value_text(value, field);
}

bool value_sender(const struct value *value, void *field)
{
    const char *bracket = strrchr(value->text, '<');
    const char *address = bracket != nullptr ? bracket + 1 : value->text;
    const char *at = address + strcspn(address, "@<>,; \t");
    const char *end = *at == '@' ? at + 1 + strcspn(at + 1, "@<>,; \t") : at;

    if (!value_text(value, field))
        return false;
    if (at == address || end <= at + 1 || strcmp(end, bracket != nullptr ? ">" : "") != 0)
        return value_fail(value, "expected one address, such as shop@example.com or "
                                 "Shop <shop@example.com>");
    return true;
}
