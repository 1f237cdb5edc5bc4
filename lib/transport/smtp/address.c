#include "transport/smtp/address.h"

#include "transport/encode.h"
#include "transport/smtp/mime.h"

#include <ctype.h>
#include <string.h>

constexpr int LONGEST_MAILBOX = 254;
constexpr int LONGEST_NAME = 256;

static void append_trimmed(struct buffer *out, const char *start, const char *end)
{
    while (start < end && isblank((unsigned char)*start))
        start++;
    while (start < end && isblank((unsigned char)end[-1]))
        end--;
    buffer_append(out, start, (size_t)(end - start));
}

/* The length of the letters, digits, non-ASCII bytes and `symbols` that begin `text`. */
static size_t word_length(const char *text, const char *symbols)
{
    size_t length = 0;

    for (unsigned char c; (c = (unsigned char)text[length]) != '\0'; length++)
        if (c < 0x80 && !isalnum(c) && strchr(symbols, c) == nullptr)
            break;
    return length;
}

static bool is_mailbox(const char *text)
{
    size_t local = word_length(text, ".!#$%&'*+-/=?^_`{|}~");
    size_t domain = text[local] == '@' ? word_length(text + local + 1, ".-_") : 0;

    return local > 0 && domain > 0 && text[local + 1 + domain] == '\0';
}

/* Takes the quotes and backslashes off "\"Doe, J.\"". */
static void unquote(struct buffer *name)
{
    size_t length = 0;

    if (name->length < 2 || name->data[0] != '"' || name->data[name->length - 1] != '"')
        return;
    for (size_t i = 1; i + 1 < name->length; i++) {
        i += name->data[i] == '\\' && i + 2 < name->length;
        name->data[length++] = name->data[i];
    }
    buffer_truncate(name, length);
}

/* In "a@example.com, B <b@example.com>", the first address must not pass for part of a name. */
static bool hides_address(const char *name)
{
    const char *at = strchr(name, '@');

    return at != nullptr && strpbrk(at, ",;>") != nullptr;
}

bool address_parse(struct address *address, const char *text, struct error *err)
{
    const char *end = text + strlen(text);
    const char *opening = strrchr(text, '<');
    const char *closing = opening != nullptr ? strchr(opening, '>') : nullptr;

    if (!encode_fits_header(text, strlen(text)))
        return error_set(err, "an address has a line break or another control character");
    if (closing != nullptr && closing[1 + strspn(closing + 1, " \t")] == '\0') {
        append_trimmed(&address->name, text, opening);
        append_trimmed(&address->mailbox, opening + 1, closing);
    } else {
        append_trimmed(&address->mailbox, text, end);
    }
    unquote(&address->name);
    if (!is_mailbox(address->mailbox.data) || hides_address(buffer_text(&address->name)))
        return error_set(err, "expected one address, such as a@example.com or "
                              "Name <a@example.com>; put several in a JSON array");
    if (address->mailbox.length > LONGEST_MAILBOX || address->name.length > LONGEST_NAME)
        return error_set(err, "an address is over %d bytes, or its name over %d", LONGEST_MAILBOX,
                         LONGEST_NAME);
    return true;
}

void address_free(struct address *address)
{
    buffer_free(&address->name);
    buffer_free(&address->mailbox);
}

void address_append(struct buffer *out, const struct address *address)
{
    if (address->name.length == 0) {
        buffer_append_text(out, address->mailbox.data);
        return;
    }
    mime_append_name(out, address->name.data);
    buffer_printf(out, " <%s>", address->mailbox.data);
}
