#include "transport/smtp/mime.h"

#include "transport/encode.h"

#include <ctype.h>
#include <string.h>

constexpr int LONGEST_PLAIN = 700; /* with a header's name, under the 998 that a line may have */
constexpr int WORD_BYTES = 45;     /* gives 72 characters; an encoded word may have 75 */
constexpr int FIRST_WORD_BYTES = 39;
constexpr int LONGEST_BODY_LINE = 76;

/* Whether a reader would get `text` back if it were written as it is. */
static bool is_plain(const char *text)
{
    size_t length = 0;

    while ((unsigned char)text[length] >= ' ' && (unsigned char)text[length] < 0x7f)
        length++;
    return text[length] == '\0' && length <= LONGEST_PLAIN && strstr(text, "=?") == nullptr &&
           (length == 0 || (text[0] != ' ' && text[length - 1] != ' '));
}

/* Each word stands on a line of its own, and holds whole characters. */
static void append_encoded_words(struct buffer *out, const char *text, size_t room)
{
    for (; *text != '\0'; room = WORD_BYTES) {
        size_t length = strnlen(text, room);

        while (length > 1 && ((unsigned char)text[length] & 0xc0) == 0x80)
            length--;
        buffer_append_text(out, "=?utf-8?B?");
        encode_base64(out, text, length);
        text += length;
        buffer_append_text(out, *text != '\0' ? "?=\r\n " : "?=");
    }
}

void mime_append_header(struct buffer *out, const char *name, const char *text)
{
    buffer_printf(out, "%s: ", name);
    if (is_plain(text))
        buffer_append_text(out, text);
    else
        append_encoded_words(out, text, FIRST_WORD_BYTES);
    buffer_append_text(out, "\r\n");
}

void mime_append_name(struct buffer *out, const char *name)
{
    if (!is_plain(name)) {
        append_encoded_words(out, name, WORD_BYTES);
        return;
    }
    buffer_append_text(out, "\"");
    for (; *name != '\0'; name++) {
        buffer_append(out, "\\", *name == '"' || *name == '\\');
        buffer_append(out, name, 1);
    }
    buffer_append_text(out, "\"");
}

static size_t line_break_length(const char *text)
{
    if (text[0] == '\r' && text[1] == '\n')
        return 2;
    return text[0] == '\n';
}

void mime_append_body(struct buffer *out, const char *text)
{
    static const char DIGITS[] = "0123456789ABCDEF";
    size_t column = 0;

    while (*text != '\0') {
        if (line_break_length(text) > 0) {
            text += line_break_length(text);
            buffer_append_text(out, "\r\n");
            column = 0;
            continue;
        }
        if (column + strlen("=XX=") > LONGEST_BODY_LINE) {
            buffer_append_text(out, "=\r\n");
            column = 0;
        }
        unsigned char byte = (unsigned char)*text++;
        char escape[] = {'=', DIGITS[byte >> 4], DIGITS[byte & 15]};
        /* Servers strip blanks at the end of a line, and give a leading dot a meaning. */
        bool is_literal =
            isblank(byte) ? line_break_length(text) == 0
                          : byte > ' ' && byte < 0x7f && byte != '=' && (byte != '.' || column > 0);
        size_t length = is_literal ? 1 : sizeof escape;

        buffer_append(out, is_literal ? text - 1 : escape, length);
        column += length;
    }
    if (column > 0)
        buffer_append_text(out, "=\r\n");
}
