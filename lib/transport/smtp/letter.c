#include "transport/smtp/letter.h"

#include "base/alloc.h"
#include "transport/digest.h"
#include "transport/encode.h"
#include "transport/smtp/address.h"
#include "transport/smtp/mime.h"

#include <jansson.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

/* Quoted-printable text never holds "=_", so this needs no randomness. */
#define BOUNDARY "=_alternative"

static const struct member {
    const char *name;
    const char *header; /* for its addresses, or nullptr */
    bool has_addresses, receives;
} MEMBERS[] = {
    {"to", "To", true, true},           {"cc", "Cc", true, true},
    {"bcc", nullptr, true, true},       {"reply_to", "Reply-To", true, false},
    {"subject", nullptr, false, false}, {"text", nullptr, false, false},
    {"html", nullptr, false, false},
};

/* A message's own headers may not begin with these. */
static const char *const RESERVED_HEADERS[] = {
    "From:", "Sender:",     "To:",          "Cc:",           "Bcc:",    "Reply-To:", "Subject:",
    "Date:", "Message-ID:", "Return-Path:", "MIME-Version:", "Resent-", "Content-",
};

static bool check_member(const char *name, const json_t *value, struct error *err)
{
    for (const struct member *member = MEMBERS; member < MEMBERS + COUNT_OF(MEMBERS); member++)
        if (strcmp(name, member->name) == 0)
            return json_is_string(value) || json_is_null(value) ||
                   (member->has_addresses && json_is_array(value)) ||
                   error_set(err, "\"%s\" must be a string", name);
    return error_set(err,
                     "an email has no \"%.40s\"; its members are to, cc, bcc, reply_to, subject, "
                     "text and html",
                     name);
}

static bool check_payload(json_t *payload, struct error *err)
{
    const char *name = nullptr;
    json_t *value = nullptr;
    size_t addresses = 0;

    if (!json_is_object(payload))
        return error_set(err, "an email's payload must be a JSON object");
    json_object_foreach (payload, name, value) {
        if (!check_member(name, value, err))
            return false;
        addresses += json_array_size(value);
    }
    return addresses <= LETTER_MAX_ADDRESSES ||
           error_set(err, "an email can have at most %d addresses", LETTER_MAX_ADDRESSES);
}

static void add_recipient(struct letter *letter, const char *mailbox)
{
    for (const struct curl_slist *known = letter->recipients; known != nullptr; known = known->next)
        if (strcmp(known->data, mailbox) == 0)
            return;
    letter->recipients = must(curl_slist_append(letter->recipients, mailbox));
}

static bool add_addresses(struct letter *letter, const struct member *member, const json_t *value,
                          struct error *err)
{
    size_t count = json_is_string(value) ? json_string_length(value) > 0 : json_array_size(value);

    for (size_t i = 0; i < count; i++) {
        const char *text =
            json_string_value(json_is_array(value) ? json_array_get(value, i) : value);
        struct address address = {};
        bool ok = address_parse(&address, text != nullptr ? text : "", err);

        if (ok && member->receives)
            add_recipient(letter, address.mailbox.data);
        if (ok && member->header != nullptr) {
            buffer_printf(&letter->text, "%s%s", i == 0 ? member->header : "", i == 0 ? ": " : " ");
            address_append(&letter->text, &address);
            buffer_append_text(&letter->text, i + 1 < count ? ",\r\n" : "\r\n");
        }
        address_free(&address);
        if (!ok)
            return error_set(err, "\"%s\": %s", member->name, err->text);
    }
    return true;
}

static bool add_sender(struct letter *letter, const char *from, struct error *err)
{
    struct address address = {};
    bool ok = address_parse(&address, from, err) || error_set(err, "\"from\": %s", err->text);

    if (ok) {
        buffer_append_text(&letter->text, "From: ");
        address_append(&letter->text, &address);
        buffer_append_text(&letter->text, "\r\n");
        letter->sender = buffer_take(&address.mailbox);
    }
    address_free(&address);
    return ok;
}

/* Mailboxes drop a second copy by its Message-ID, so every attempt has the same one. Keys are
 * unique only within an endpoint. */
static void add_identity(struct letter *letter, const char *endpoint, const char *key, usec date)
{
    char *identity = xasprintf("%s\n%s", endpoint, key);
    struct digest digest = digest_sha256(identity, strlen(identity));
    char line[64];
    struct tm parts;

    free(identity);
    buffer_append_text(&letter->text, "Message-ID: <");
    encode_hex(&letter->text, digest.bytes, sizeof digest.bytes / 2);
    buffer_printf(&letter->text, "%s>\r\n", strchr(letter->sender, '@'));
    strftime(line, sizeof line, "Date: %a, %d %b %Y %H:%M:%S +0000\r\n",
             gmtime_r(&(time_t){date / SECOND}, &parts));
    buffer_append_text(&letter->text, line);
}

static bool is_reserved(const char *line)
{
    for (size_t i = 0; i < COUNT_OF(RESERVED_HEADERS); i++)
        if (strncasecmp(line, RESERVED_HEADERS[i], strlen(RESERVED_HEADERS[i])) == 0)
            return true;
    return false;
}

static bool add_own_headers(struct letter *letter, const char *lines, struct error *err)
{
    constexpr int LONGEST_NAME = 255;
    char *copy = xstrdup(lines);
    char *rest = nullptr;
    bool ok = true;

    for (char *line = strtok_r(copy, "\n", &rest); line && ok;
         line = strtok_r(nullptr, "\n", &rest)) {
        size_t length = strcspn(line, ": \t");

        ok = length > 0 && length <= LONGEST_NAME && line[length] == ':' &&
             encode_fits_header(line, strlen(line));
        if (ok && !is_reserved(line)) {
            char *value = line + length + 1;

            line[length] = '\0';
            mime_append_header(&letter->text, line, value + strspn(value, " "));
        }
    }
    free(copy);
    return ok || error_set(err, "a header has a bad name or a control character");
}

static void add_part(struct buffer *out, const char *subtype, const char *text)
{
    buffer_printf(out,
                  "Content-Type: text/%s; charset=utf-8\r\n"
                  "Content-Transfer-Encoding: quoted-printable\r\n\r\n",
                  subtype);
    mime_append_body(out, text);
}

static void add_body(struct buffer *out, const char *text, const char *html)
{
    buffer_append_text(out, "MIME-Version: 1.0\r\n");
    if (html == nullptr) {
        add_part(out, "plain", text != nullptr ? text : "");
    } else if (text == nullptr) {
        add_part(out, "html", html);
    } else {
        buffer_append_text(out, "Content-Type: multipart/alternative; boundary=\"" BOUNDARY "\"\r\n"
                                "\r\n--" BOUNDARY "\r\n");
        add_part(out, "plain", text);
        buffer_append_text(out, "\r\n--" BOUNDARY "\r\n");
        add_part(out, "html", html);
        buffer_append_text(out, "\r\n--" BOUNDARY "--\r\n");
    }
}

static bool add_payload(struct letter *letter, const json_t *payload, struct error *err)
{
    const char *subject = json_string_value(json_object_get(payload, "subject"));

    for (const struct member *member = MEMBERS; member < MEMBERS + COUNT_OF(MEMBERS); member++)
        if (member->has_addresses &&
            !add_addresses(letter, member, json_object_get(payload, member->name), err))
            return false;
    if (letter->recipients == nullptr)
        return error_set(err, "an email needs an address in \"to\", \"cc\" or \"bcc\"");
    if (subject != nullptr && !encode_fits_header(subject, strlen(subject)))
        return error_set(err, "\"subject\" has a line break or another control character");
    if (subject != nullptr)
        mime_append_header(&letter->text, "Subject", subject);
    add_body(&letter->text, json_string_value(json_object_get(payload, "text")),
             json_string_value(json_object_get(payload, "html")));
    return true;
}

/* Counts what would cost jansson far more memory than it has bytes. */
static bool is_too_intricate(const char *json)
{
    size_t values = 0;
    bool in_string = false;

    for (; *json != '\0'; json++) {
        values += !in_string && *json == ',';
        in_string ^= *json == '"';
        json += *json == '\\' && json[1] != '\0';
    }
    return values > (size_t)2 * LETTER_MAX_ADDRESSES;
}

bool letter_compose(struct letter *letter, const struct endpoint_config *endpoint,
                    const struct request *request, usec date, struct error *err)
{
    if (request->content != CONTENT_JSON || request->method != nullptr || *request->path != '\0')
        return error_set(err, "an email takes a payload, and no body, method or path");
    if (is_too_intricate(request->body))
        return error_set(err, "an email can have at most %d addresses", LETTER_MAX_ADDRESSES);
    if (!add_sender(letter, endpoint->from, err))
        return false;
    add_identity(letter, endpoint->name, request->idempotency_key, date);

    json_t *payload =
        json_loadb(request->body, request->body_length, JSON_DECODE_INT_AS_REAL, nullptr);
    bool ok = check_payload(payload, err) &&
              (request->headers == nullptr || add_own_headers(letter, request->headers, err)) &&
              add_payload(letter, payload, err);
    json_decref(payload);
    return ok;
}

void letter_free(struct letter *letter)
{
    free(letter->sender);
    curl_slist_free_all(letter->recipients);
    buffer_free(&letter->text);
    *letter = (struct letter){};
}
