#include "base/text.h"

#include <ctype.h>
#include <stdint.h>
#include <string.h>
#include <sys/param.h>

constexpr int LONGEST_COMPARED = 64;

/* The length of the UTF-8 sequence at `bytes`, or 0 if it is broken, overlong or a surrogate. */
static size_t read_code_point(const unsigned char *bytes, size_t available, uint32_t *code)
{
    static const uint32_t lowest[] = {0, 0, 0x80, 0x800, 0x10000};
    size_t length = 2 + (size_t)((bytes[0] >= 0xe0) + (bytes[0] >= 0xf0));

    *code = bytes[0];
    if (*code < 0x80)
        return 1;
    if (*code < 0xc0 || *code > 0xf4 || length > available)
        return 0;
    *code &= 0x7fU >> length;
    for (size_t i = 1; i < length; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return 0;
        *code = *code << 6 | (bytes[i] & 0x3fU);
    }
    if (*code < lowest[length] || *code > 0x10ffff || (*code >= 0xd800 && *code <= 0xdfff))
        return 0;
    return length;
}

static bool is_control(uint32_t code)
{
    return code < 0x20 || (code >= 0x7f && code <= 0x9f) || code == 0x061c || code == 0x200e ||
           code == 0x200f || (code >= 0x2028 && code <= 0x202e) ||
           (code >= 0x2066 && code <= 0x2069);
}

static void append_escape(struct buffer *out, uint32_t code)
{
    if (code == '\n')
        buffer_append_text(out, "\\n");
    else if (code == '\r')
        buffer_append_text(out, "\\r");
    else if (code == '\t')
        buffer_append_text(out, "\\t");
    else
        buffer_printf(out, code < 0x80 ? "\\x%02x" : "\\u%04x", code);
}

void text_append_printable(struct buffer *out, const char *bytes, size_t length)
{
    for (size_t i = 0; i < length;) {
        uint32_t code;
        size_t size = read_code_point((const unsigned char *)bytes + i, length - i, &code);

        if (size == 0)
            buffer_printf(out, "\\x%02x", (unsigned char)bytes[i]);
        else if (is_control(code))
            append_escape(out, code);
        else
            buffer_append(out, bytes + i, size);
        i += MAX(size, 1);
    }
}

const char *text_skip_byte_order_mark(const char *text)
{
    static const char mark[] = "\xef\xbb\xbf";

    return strncmp(text, mark, strlen(mark)) == 0 ? text + strlen(mark) : text;
}

static bool same_letter(char a, char b)
{
    return tolower((unsigned char)a) == tolower((unsigned char)b);
}

/* Insertions, deletions, replacements and swaps of neighbours; letter case is free. */
static size_t edit_distance(const char *a, size_t a_length, const char *b, size_t b_length)
{
    size_t cost[LONGEST_COMPARED + 1][LONGEST_COMPARED + 1];

    for (size_t i = 0; i <= a_length; i++) {
        for (size_t j = 0; j <= b_length; j++) {
            if (i == 0 || j == 0) {
                cost[i][j] = i + j;
                continue;
            }

            size_t best = MIN(cost[i - 1][j], cost[i][j - 1]) + 1;

            best = MIN(best, cost[i - 1][j - 1] + !same_letter(a[i - 1], b[j - 1]));
            if (i > 1 && j > 1 && same_letter(a[i - 1], b[j - 2]) &&
                same_letter(a[i - 2], b[j - 1]))
                best = MIN(best, cost[i - 2][j - 2] + 1);
            cost[i][j] = best;
        }
    }
    return cost[a_length][b_length];
}

const char *text_closest(const char *word, const char *const *candidates, size_t count)
{
    size_t length = strlen(word);
    size_t best_distance = MIN(MAX(length / 3, 1), 3) + 1;
    const char *best = nullptr;

    for (size_t i = 0; i < count && length <= LONGEST_COMPARED; i++) {
        size_t candidate_length = strlen(candidates[i]);

        if (candidate_length > LONGEST_COMPARED)
            continue;

        size_t distance = edit_distance(word, length, candidates[i], candidate_length);

        if (distance < best_distance) {
            best_distance = distance;
            best = candidates[i];
        }
    }
    return best;
}
