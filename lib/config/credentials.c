#include "config/credentials.h"

#include "base/alloc.h"
#include "base/secrets.h"
#include "config/url.h"

#include <ctype.h>
#include <openssl/evp.h>
#include <stdlib.h>
#include <string.h>

#define LETTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"

/* Anything shorter is a credential only where a setting says so: "X-Key-Id: 2" is none. */
constexpr int SHORTEST_GUESS = 4;

static void add(struct holdings *holdings, const char *secret)
{
    holdings_add_secret(holdings, secret, strlen(secret));
}

/* As written, in case it is echoed so, and as the receiver reads it. */
static void add_encoded(struct holdings *holdings, struct span secret)
{
    char *decoded = url_decode(secret);

    holdings_add_secret(holdings, secret.start, secret.length);
    add(holdings, decoded);
    free(decoded);
}

static void add_guess(struct holdings *holdings, struct span guess)
{
    if (guess.length >= SHORTEST_GUESS)
        add_encoded(holdings, guess);
}

static bool mentions(struct span name, const char *const *words)
{
    char *text = xstrndup(name.start, name.length);

    while (*words != nullptr && strcasestr(text, *words) == nullptr)
        words++;
    free(text);
    return *words != nullptr;
}

static bool names_credential(struct span name)
{
    static const char *const secret[] = {"authoriz",  "authentic", "cookie", "credential",
                                         "key",       "pass",      "pwd",    "secret",
                                         "signature", "token",     nullptr};
    static const char *const harmless[] = {"bypass",  "idempotency", "keyword", "partition",
                                           "routing", "sort",        "version", nullptr};
    bool ends_in_auth =
        name.length >= 4 && span_is((struct span){name.start + name.length - 4, 4}, "auth");

    return ends_in_auth || span_is(name, "sig") ||
           (mentions(name, secret) && !mentions(name, harmless));
}

struct texture {
    size_t digit_edges; /* places where a letter meets a digit */
    size_t humps;       /* capitals that follow a small letter */
    size_t longest_run; /* of letters and digits */
};

static struct texture texture_of(struct span text)
{
    struct texture texture = {};
    size_t run = 0;

    for (size_t i = 0; i < text.length; i++) {
        unsigned char c = (unsigned char)text.start[i];
        unsigned char before = i > 0 ? (unsigned char)text.start[i - 1] : 0;

        run = isalnum(c) ? run + 1 : 0;
        texture.digit_edges += run > 1 && !isdigit(c) != !isdigit(before);
        texture.humps += isupper(c) && islower(before);
        if (run > texture.longest_run)
            texture.longest_run = run;
    }
    return texture;
}

/* True of "9f86d081884c7d65" and of a UUID; not of "payment_intents" or "shop-uploads-2026". */
static bool looks_random(struct span text)
{
    struct texture texture = texture_of(text);

    return text.length >= 12 &&
           (texture.digit_edges >= 3 || texture.humps >= 4 || texture.longest_run >= 20);
}

/* Someone kept this out of the file, so less evidence is enough. */
static bool is_secret_piece(const struct piece *piece, struct span text)
{
    if (text.length < SHORTEST_GUESS)
        return false;
    if (names_credential((struct span){piece->name, piece->name_length}) || looks_random(text))
        return true;
    /* A host name, a version or a path. */
    if (memchr(text.start, '.', text.length) != nullptr ||
        memchr(text.start, '/', text.length) != nullptr)
        return false;
    return text.length >= 16 ||
           (text.length >= 8 && (piece->from_file || texture_of(text).digit_edges > 0));
}

/* Takes the text up to the next `separator` off the front of `rest`. */
static struct span take_until(struct span *rest, char separator)
{
    const char *end = memchr(rest->start, separator, rest->length);
    struct span part = {rest->start, end != nullptr ? (size_t)(end - rest->start) : rest->length};
    size_t taken = part.length + (end != nullptr);

    *rest = (struct span){rest->start + taken, rest->length - taken};
    return part;
}

void credentials_in_login(struct holdings *holdings, const char *user, const char *password)
{
    /* Many APIs take their key as the user name, beside no password or a dummy such as "x". */
    bool user_is_key =
        *password == '\0' || (strlen(password) < SHORTEST_GUESS && strlen(user) >= 8);
    char *pair = xasprintf("%s:%s", user, password);
    char *encoded = xmalloc(strlen(pair) / 3 * 4 + 5);

    EVP_EncodeBlock((unsigned char *)encoded, (unsigned char *)pair, (int)strlen(pair));
    holdings_add_secret(holdings, encoded, strcspn(encoded, "="));
    if (!user_is_key || strlen(password) > 1)
        add(holdings, password);
    if (user_is_key)
        add(holdings, user);
    free(encoded);
    free(pair);
}

static void add_url_parts(struct holdings *holdings, struct url url)
{
    if (url.user.start != nullptr) {
        char *user = url_decode(url.user);
        char *password = url_decode(url.password);

        credentials_in_login(holdings, user, password);
        free(password);
        free(user);
    }
    while (url.path.length > 0) {
        struct span segment = take_until(&url.path, '/');

        if (looks_random(segment))
            add_encoded(holdings, segment);
    }
    while (url.query.length > 0) {
        struct span value = take_until(&url.query, '&');
        struct span name = take_until(&value, '=');

        if (names_credential(name) || looks_random(value))
            add_guess(holdings, value);
        if (value.length == 0 && looks_random(name))
            add_encoded(holdings, name);
    }
}

/* A short secret is found only as a whole word, which it is not in "/bot${TOKEN}". */
static struct span whole_word(struct span text, const char *earliest)
{
    const char *start = text.start;
    const char *end = start + text.length;

    while (start > earliest && isalnum((unsigned char)start[-1]))
        start--;
    while (isalnum((unsigned char)*end))
        end++;
    return (struct span){start, (size_t)(end - start)};
}

/* Pieces that start before `from` are left to the caller. */
static void add_pieces(struct holdings *holdings, const struct expansion *value, const char *from)
{
    for (size_t i = 0; i < value->piece_count; i++) {
        const struct piece *piece = &value->pieces[i];
        struct span text = {buffer_text(&value->text) + piece->start, piece->length};

        if (text.start >= from && is_secret_piece(piece, text)) {
            add_encoded(holdings, text);
            add_encoded(holdings, whole_word(text, from));
        }
    }
}

void credentials_in_url(struct holdings *holdings, const struct expansion *url)
{
    struct url parts = url_split(buffer_text(&url->text));

    add_url_parts(holdings, parts);
    add_pieces(holdings, url, parts.path.start);
}

/* The password inside "Basic dXNlcjpwYXNz". */
static void add_basic(struct holdings *holdings, const char *encoded)
{
    char *pair = xcalloc(strlen(encoded) + 1, 1);

    if (EVP_DecodeBlock((unsigned char *)pair, (const unsigned char *)encoded,
                        (int)strlen(encoded)) > 0) {
        char *password = pair;
        const char *user = strsep(&password, ":");

        credentials_in_login(holdings, user, password != nullptr ? password : "");
    }
    free(pair);
}

void credentials_in_header(struct holdings *holdings, const char *name,
                           const struct expansion *value)
{
    const char *text = buffer_text(&value->text);
    const char *space = strchr(text, ' ');

    add_pieces(holdings, value, text);
    if (strlen(text) < SHORTEST_GUESS || !names_credential((struct span){name, strlen(name)}))
        return;
    add(holdings, text);
    /* A receiver echoes the token without its scheme, and one cookie without the others. */
    if (space != nullptr && strcasestr(name, "authorization") != nullptr)
        add(holdings, space + strspn(space, " "));
    if (strncasecmp(text, "Basic ", strlen("Basic ")) == 0)
        add_basic(holdings, text + strlen("Basic "));
    for (struct span rest = {text, strlen(text)}; rest.length > 0;) {
        struct span part = take_until(&rest, ';');

        take_until(&part, '=');
        if (looks_random(part))
            add_encoded(holdings, part);
    }
}

void credentials_kept_here(struct holdings *holdings, const char *secret)
{
    size_t length = strlen(secret);
    bool is_ordinary = strspn(secret, LETTERS) == length || strspn(secret, "0123456789") == length;

    if (!is_ordinary || length >= 12)
        add(holdings, secret);
}
