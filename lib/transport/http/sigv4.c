#include "transport/http/sigv4.h"

#include "base/alloc.h"
#include "transport/digest.h"
#include "transport/encode.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

constexpr int DAY_LENGTH = sizeof "20150830" - 1;
constexpr int STAMP_SIZE = sizeof "20150830T123600Z";

static const char PAYLOAD_HASH[] = "x-amz-content-sha256";

struct pair {
    struct buffer name, value;
    size_t position;
};

struct pairs {
    struct pair *items;
    size_t count;
};

static struct pair *add_pair(struct pairs *pairs)
{
    if ((pairs->count & (pairs->count + 1)) == 0) /* at 0, 1, 3, 7, ... */
        pairs->items = xreallocarray(pairs->items, 2 * pairs->count + 1, sizeof *pairs->items);
    pairs->items[pairs->count] = (struct pair){.position = pairs->count};
    return &pairs->items[pairs->count++];
}

static void free_pairs(struct pairs *pairs)
{
    for (size_t i = 0; i < pairs->count; i++) {
        buffer_free(&pairs->items[i].name);
        buffer_free(&pairs->items[i].value);
    }
    free(pairs->items);
}

static int by_name_and_value(const void *left, const void *right)
{
    const struct pair *a = left;
    const struct pair *b = right;
    int order = strcmp(buffer_text(&a->name), buffer_text(&b->name));

    return order != 0 ? order : strcmp(buffer_text(&a->value), buffer_text(&b->value));
}

static int by_name_and_position(const void *left, const void *right)
{
    const struct pair *a = left;
    const struct pair *b = right;
    int order = strcmp(a->name.data, b->name.data);

    return order != 0 ? order : a->position < b->position ? -1 : 1;
}

static void reencode(struct buffer *out, const char *text, size_t length, const char *keep)
{
    struct buffer decoded = {};

    decode_percent(&decoded, text, length);
    encode_percent(out, buffer_text(&decoded), decoded.length, keep);
    buffer_free(&decoded);
}

/* S3 signs the object's key. Other services sign the path as sent, tidied and escaped once more. */
static void append_path(struct buffer *out, struct buffer *path, const char *service)
{
    if (strcmp(service, "s3") == 0 || strncmp(service, "s3-", strlen("s3-")) == 0) {
        char *written = buffer_take(path);

        reencode(path, written, strlen(written), "/");
        buffer_append_text(out, path->data);
        free(written);
        return;
    }
    for (const char *slash = path->data, *end; *slash != '\0'; slash = end) {
        end = strchrnul(slash + 1, '/');

        size_t length = (size_t)(end - slash);
        if (length > 2 || (length == 2 && slash[1] != '.'))
            encode_percent(out, slash, length, "/");
        else if (*end == '\0')
            buffer_append_text(out, "/");
    }
}

static void rewrite_query(struct buffer *query)
{
    struct pairs pairs = {};
    char *written = buffer_take(query);
    char *rest = nullptr;

    for (char *plus = written; (plus = strchr(plus, '+')) != nullptr;)
        *plus = ' ';
    for (char *name = strtok_r(written, "&", &rest); name; name = strtok_r(nullptr, "&", &rest)) {
        struct pair *pair = add_pair(&pairs);
        const char *equals = strchrnul(name, '=');

        reencode(&pair->name, name, (size_t)(equals - name), "");
        if (*equals == '=')
            reencode(&pair->value, equals + 1, strlen(equals + 1), "");
    }
    if (pairs.count > 0)
        qsort(pairs.items, pairs.count, sizeof *pairs.items, by_name_and_value);
    for (size_t i = 0; i < pairs.count; i++)
        buffer_printf(query, "%s%s=%s", i > 0 ? "&" : "", buffer_text(&pairs.items[i].name),
                      buffer_text(&pairs.items[i].value));
    free_pairs(&pairs);
    free(written);
}

/* Only the headers that AWS requires to be signed: proxies may change the others. */
static void collect_header(struct pairs *headers, const char *line)
{
    size_t name_length = strcspn(line, ":;");

    if (strcmp(line + name_length, ":") == 0) /* left out of the request */
        return;
    if (strncasecmp(line, "x-amz-", strlen("x-amz-")) != 0 &&
        strncasecmp(line, "content-", strlen("content-")) != 0 &&
        strncasecmp(line, "host:", strlen("host:")) != 0)
        return;

    struct pair *pair = add_pair(headers);
    for (size_t i = 0; i < name_length; i++)
        buffer_append(&pair->name, &(char){(char)tolower((unsigned char)line[i])}, 1);
    for (const char *word = line + name_length + 1; *(word += strspn(word, " \t")) != '\0';) {
        size_t length = strcspn(word, " \t");

        buffer_append(&pair->value, " ", pair->value.length > 0);
        buffer_append(&pair->value, word, length);
        word += length;
    }
}

/* Appends the rest of the canonical request: the headers, their names and the payload's hash. */
static void append_headers(struct buffer *out, struct fields *fields, struct buffer *names)
{
    struct pairs headers = {};
    const char *payload_hash = "";

    for (const struct curl_slist *node = fields_list(fields); node != nullptr; node = node->next)
        collect_header(&headers, node->data);
    qsort(must(headers.items), headers.count, sizeof *headers.items, by_name_and_position);
    for (size_t i = 0; i < headers.count; i++) {
        const char *name = headers.items[i].name.data;
        const char *value = buffer_text(&headers.items[i].value);

        if (i > 0 && strcmp(name, headers.items[i - 1].name.data) == 0) {
            buffer_printf(out, ",%s", value);
        } else {
            buffer_printf(out, "\n%s:%s", name, value);
            buffer_printf(names, "%s%s", i > 0 ? ";" : "", name);
        }
        if (strcmp(name, PAYLOAD_HASH) == 0)
            payload_hash = value;
    }
    buffer_printf(out, "\n\n%s\n%s", buffer_text(names), payload_hash);
    free_pairs(&headers);
}

static void format_stamp(char stamp[STAMP_SIZE], usec date)
{
    struct tm parts;

    strftime(stamp, STAMP_SIZE, "%Y%m%dT%H%M%SZ", gmtime_r(&(time_t){date / SECOND}, &parts));
}

static void append_sha256(struct buffer *out, const char *bytes, size_t length)
{
    struct digest digest = digest_sha256(bytes, length);

    encode_hex(out, digest.bytes, sizeof digest.bytes);
}

void sigv4_prepare(struct outgoing *outgoing, const struct auth_config *auth, usec date)
{
    struct buffer hash = {};
    char stamp[STAMP_SIZE];

    format_stamp(stamp, date);
    append_sha256(&hash, outgoing->body, outgoing->body_length);
    fields_set(&outgoing->fields, "x-amz-date", stamp);
    fields_set(&outgoing->fields, PAYLOAD_HASH, hash.data);
    fields_set(&outgoing->fields, "x-amz-security-token", auth->aws.session_token);
    /* Holds the name against a message's header. libcurl sends the line that sigv4_sign() adds. */
    fields_set(&outgoing->fields, "Authorization", nullptr);
    buffer_free(&hash);
}

static struct digest sign(const struct auth_config *auth, const char *stamp, const char *text)
{
    const char *const steps[] = {auth->aws.region, auth->aws.service, "aws4_request", text};
    char *secret = xasprintf("AWS4%s", auth->aws.secret_key);
    struct digest key = digest_hmac(secret, strlen(secret), stamp, DAY_LENGTH);

    for (size_t i = 0; i < COUNT_OF(steps); i++)
        key = digest_hmac(key.bytes, sizeof key.bytes, steps[i], strlen(steps[i]));
    free(secret);
    return key;
}

void sigv4_sign(struct outgoing *outgoing, const struct auth_config *auth, usec date)
{
    struct buffer canonical = {};
    struct buffer names = {};
    struct buffer text = {};
    char stamp[STAMP_SIZE];

    buffer_printf(&canonical, "%s\n", outgoing->method);
    append_path(&canonical, &outgoing->path, auth->aws.service);
    rewrite_query(&outgoing->query);
    buffer_printf(&canonical, "\n%s", buffer_text(&outgoing->query));
    append_headers(&canonical, &outgoing->fields, &names);

    format_stamp(stamp, date);
    char *scope = xasprintf("%.*s/%s/%s/aws4_request", (int)DAY_LENGTH, stamp, auth->aws.region,
                            auth->aws.service);
    buffer_printf(&text, "AWS4-HMAC-SHA256\n%s\n%s\n", stamp, scope);
    append_sha256(&text, canonical.data, canonical.length);
    struct digest signature = sign(auth, stamp, text.data);

    buffer_truncate(&text, 0);
    buffer_printf(&text, "AWS4-HMAC-SHA256 Credential=%s/%s, SignedHeaders=%s, Signature=",
                  auth->aws.access_key, scope, buffer_text(&names));
    encode_hex(&text, signature.bytes, sizeof signature.bytes);
    fields_add(&outgoing->fields, "Authorization", text.data);

    free(scope);
    buffer_free(&text);
    buffer_free(&names);
    buffer_free(&canonical);
}
