/*
 * The secrets are kept sorted, so that a search narrows byte by byte as it would in a trie, and a
 * filter on the first four bytes spares nearly every position that search. Encoders disagree on
 * what they escape, so the text is decoded and searched again; no encoded secret is stored.
 */
#include "base/secrets.h"

#include "base/alloc.h"
#include "base/text.h"

#include <ctype.h>
#include <limits.h>
#include <pthread.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

constexpr int FILTER_BYTES = 4;
constexpr int FILTER_BITS = 16;
constexpr int WHOLE_WORD_BELOW = 8;

struct secret {
    char *text; /* folded */
    unsigned holders;
};

static pthread_rwlock_t lock = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
static struct secret *secrets;
static size_t secret_count;

/* Never cleared: a stale entry costs one search. The second is for secrets too short for the first.
 */
static bool starts_secret[1 << FILTER_BITS];
static bool starts_tiny_secret[UCHAR_MAX + 1];

/* A form encoder turns a space into a plus, so the two count as one byte. */
static unsigned char fold(char byte)
{
    return byte == ' ' ? '+' : (unsigned char)byte;
}

static size_t filter_slot(const char *bytes)
{
    uint32_t start;

    memcpy(&start, bytes, sizeof start);
    /* The mask drops the bits in which a space and a plus differ. */
    return (size_t)(((start & 0xf4f4f4f4U) * UINT64_C(0x9e3779b97f4a7c15)) >> (64 - FILTER_BITS));
}

/* The first of secrets[low..high), which agree up to `depth`, whose next byte is at least `byte`.
 */
static size_t first_from(size_t low, size_t high, size_t depth, unsigned byte)
{
    while (low < high) {
        size_t middle = low + (high - low) / 2;

        if ((unsigned char)secrets[middle].text[depth] < byte)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* The entry for `secret`, made with no holders if there is none. */
static struct secret *entry_for(const char *secret)
{
    char *text = xstrdup(secret);
    size_t low = 0;
    size_t high = secret_count;

    for (size_t depth = 0; text[depth] != '\0'; depth++) {
        text[depth] = (char)fold(text[depth]);
        low = first_from(low, high, depth, fold(text[depth]));
        high = first_from(low, high, depth, fold(text[depth]) + 1U);
    }
    if (low < high && strcmp(secrets[low].text, text) == 0) {
        free(text);
        return &secrets[low];
    }
    secrets = xreallocarray(secrets, secret_count + 1, sizeof *secrets);
    memmove(&secrets[low + 1], &secrets[low], (secret_count++ - low) * sizeof *secrets);
    secrets[low] = (struct secret){.text = text};
    if (strlen(text) >= FILTER_BYTES)
        starts_secret[filter_slot(text)] = true;
    else
        starts_tiny_secret[fold(text[0])] = true;
    return &secrets[low];
}

void secrets_add(const char *secret)
{
    if (secret == nullptr || *secret == '\0')
        return;
    pthread_rwlock_wrlock(&lock);
    entry_for(secret)->holders++;
    pthread_rwlock_unlock(&lock);
}

void secrets_forget(const char *secret)
{
    if (secret == nullptr || *secret == '\0')
        return;
    pthread_rwlock_wrlock(&lock);

    struct secret *entry = entry_for(secret);

    if (entry->holders > 1) {
        entry->holders--;
    } else {
        free(entry->text);
        memmove(entry, entry + 1, (--secret_count - (size_t)(entry - secrets)) * sizeof *entry);
    }
    pthread_rwlock_unlock(&lock);
}

static bool is_whole_word(const struct buffer *text, size_t start, size_t end)
{
    return (start == 0 || !isalnum((unsigned char)text->data[start - 1])) &&
           !isalnum((unsigned char)text->data[end]);
}

static bool may_start_secret(const struct buffer *text, size_t start)
{
    return starts_tiny_secret[fold(text->data[start])] ||
           (start + FILTER_BYTES <= text->length && starts_secret[filter_slot(text->data + start)]);
}

/* The length of the longest secret at `start`, or 0. */
static size_t match_at(const struct buffer *text, size_t start)
{
    const char *bytes = text->data + start;
    size_t low = 0;
    size_t high = secret_count;
    size_t longest = 0;

    for (size_t depth = 0; low < high && bytes[depth] != '\0';) {
        low = first_from(low, high, depth, fold(bytes[depth]));
        high = first_from(low, high, depth, fold(bytes[depth]) + 1U);
        depth++;
        if (low < high && secrets[low].text[depth] == '\0' &&
            (depth >= WHOLE_WORD_BELOW || is_whole_word(text, start, start + depth)))
            longest = depth;
    }
    return longest;
}

/* Some bytes of encoded text, and what they stand for. */
struct unit {
    size_t encoded_length;
    size_t length;
    char bytes[4];
};

/* -1 unless `digits` hexadecimal digits follow. */
static long read_hex(const char *text, size_t digits)
{
    char copy[5] = "";

    for (size_t i = 0; i < digits; i++) {
        if (!isxdigit((unsigned char)text[i]))
            return -1;
        copy[i] = text[i];
    }
    return strtol(copy, nullptr, 16);
}

static struct unit unit_of_code_point(size_t encoded_length, long code)
{
    static const unsigned char lead[] = {0, 0, 0xc0, 0xe0, 0xf0};
    struct unit unit = {.encoded_length = encoded_length, .length = 1};

    unit.length += (size_t)((code >= 0x80) + (code >= 0x800) + (code >= 0x10000));
    for (size_t i = unit.length - 1; i > 0; i--, code >>= 6)
        unit.bytes[i] = (char)(0x80 | (code & 0x3f));
    unit.bytes[0] = (char)(lead[unit.length] | code);
    return unit;
}

static struct unit read_json_escape(const char *text)
{
    static const char letters[] = "\"\\/bfnrt";
    static const char meanings[] = "\"\\/\b\f\n\r\t";
    const char *letter = text[1] != '\0' ? strchr(letters, text[1]) : nullptr;
    long code = text[1] == 'u' ? read_hex(text + 2, 4) : -1;

    if (letter != nullptr)
        return unit_of_code_point(2, meanings[letter - letters]);
    if (code < 0)
        return unit_of_code_point(1, '\\');

    long low = strncmp(text + 6, "\\u", 2) == 0 ? read_hex(text + 8, 4) : 0;

    if ((code & 0xfc00) == 0xd800 && (low & 0xfc00) == 0xdc00)
        return unit_of_code_point(12, 0x10000 + ((code & 0x3ff) << 10) + (low & 0x3ff));
    return unit_of_code_point(6, code);
}

static struct unit read_unit(const char *text, char escape)
{
    if (text[0] == escape && escape == '\\')
        return read_json_escape(text);

    long byte = text[0] == escape ? read_hex(text + 1, 2) : -1;

    if (byte < 0)
        return (struct unit){.encoded_length = 1, .length = 1, .bytes = {text[0]}};
    return (struct unit){.encoded_length = 3, .length = 1, .bytes = {(char)byte}};
}

static struct buffer decode(const struct buffer *text, char escape)
{
    /* No unit grows in decoding. */
    struct buffer decoded = {.data = xmalloc(text->length + 1), .capacity = text->length + 1};

    for (size_t i = 0; i < text->length;) {
        struct unit unit = read_unit(text->data + i, escape);

        for (size_t n = 0; n < unit.length; n++)
            decoded.data[decoded.length++] = unit.bytes[n];
        i += unit.encoded_length;
    }
    decoded.data[decoded.length] = '\0';
    return decoded;
}

/* `marks` has a flag for each byte of `text`, and stays nullptr until the first is set. */
static void mark(char **marks, const struct buffer *text, size_t start, size_t length)
{
    if (*marks == nullptr)
        *marks = xcalloc(text->length, 1);
    memset(*marks + start, true, length);
}

/* Marks the secrets in `text`, as it is and after undoing each of `escapes` in turn. */
static char *find_secrets(const struct buffer *text, const char *escapes)
{
    char *marks = nullptr;

    for (size_t i = 0; i < text->length; i++) {
        size_t length = may_start_secret(text, i) ? match_at(text, i) : 0;

        if (length > 0)
            mark(&marks, text, i, length);
    }
    while (*escapes != '\0' && memchr(text->data, *escapes, text->length) == nullptr)
        escapes++;
    if (*escapes == '\0')
        return marks;

    struct buffer decoded = decode(text, *escapes);
    char *decoded_marks = find_secrets(&decoded, escapes + 1);

    for (size_t i = 0, j = 0; decoded_marks != nullptr && i < text->length;) {
        struct unit unit = read_unit(text->data + i, *escapes);

        if (decoded_marks[j])
            mark(&marks, text, i, unit.encoded_length);
        i += unit.encoded_length;
        j += unit.length;
    }
    free(decoded_marks);
    buffer_free(&decoded);
    return marks;
}

void secrets_redact(struct buffer *bytes)
{
    if (bytes->length == 0)
        return;

    /* A secret may stand in a URL, in JSON, that is itself quoted in JSON. */
    pthread_rwlock_rdlock(&lock);
    char *marks = secret_count > 0 ? find_secrets(bytes, "\\\\%") : nullptr;
    pthread_rwlock_unlock(&lock);

    if (marks == nullptr)
        return;

    struct buffer redacted = {};

    for (size_t start = 0, end = 0; start < bytes->length; start = end) {
        while (end < bytes->length && marks[end] == marks[start])
            end++;
        if (marks[start])
            buffer_append_text(&redacted, "[redacted]");
        else
            buffer_append(&redacted, bytes->data + start, end - start);
    }
    free(marks);
    buffer_free(bytes);
    *bytes = redacted;
}

char *secrets_safe_line(const char *text)
{
    struct buffer redacted = {};
    struct buffer printable = {};

    buffer_append_text(&redacted, text);
    secrets_redact(&redacted);
    text_append_printable(&printable, redacted.data, redacted.length);
    buffer_free(&redacted);
    return buffer_take(&printable);
}
