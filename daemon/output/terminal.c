#include "output/terminal.h"

#include "base/alloc.h"
#include "base/text.h"

#include <locale.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>
#include <wchar.h>

static bool has_setting(const char *name)
{
    const char *value = getenv(name);

    return value != nullptr && *value != '\0';
}

bool terminal_is_capable(void)
{
    const char *kind = getenv("TERM");

    return isatty(STDOUT_FILENO) && (kind == nullptr || strcmp(kind, "dumb") != 0);
}

size_t terminal_width(void)
{
    struct winsize size;

    if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) != 0 || size.ws_col == 0)
        return SIZE_MAX;
    return size.ws_col;
}

void terminal_write(enum style style, const char *text, size_t length)
{
    static const char *const codes[] = {
        [STYLE_BOLD] = "1", [STYLE_GOOD] = "32", [STYLE_WARNING] = "33", [STYLE_BAD] = "31"};
    bool styled = style != STYLE_PLAIN && !has_setting("NO_COLOR") && terminal_is_capable();

    if (styled)
        printf("\033[%sm", codes[style]);
    fwrite(text, 1, length, stdout);
    if (styled)
        fputs("\033[0m", stdout);
}

static void print_bytes(enum style style, const char *bytes, size_t length)
{
    struct buffer printable = {};

    text_append_printable(&printable, bytes, length);
    terminal_write(style, buffer_text(&printable), printable.length);
    buffer_free(&printable);
}

void terminal_print(enum style style, const char *text)
{
    if (text != nullptr)
        print_bytes(style, text, strlen(text));
}

size_t terminal_fit(const char *text, size_t room, size_t *used)
{
    /* The text is UTF-8 whatever the user's locale, which the process never adopts. */
    static locale_t utf8;

    if (utf8 == nullptr)
        utf8 = must(newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr));

    locale_t before = uselocale(utf8);
    size_t length = 0;
    wchar_t character;
    int size;

    *used = 0;
    while ((size = mbtowc(&character, text + length, MB_CUR_MAX)) > 0) {
        size_t width = (size_t)abs(wcwidth(character)); /* an unassigned one is -1 */

        if (width > room - *used)
            break;
        *used += width;
        length += (size_t)size;
    }
    uselocale(before);
    return length;
}

/* Of what JSON leaves unescaped, DEL alone gets an escape that JSON lacks. */
void terminal_print_json(const char *json)
{
    for (;;) {
        size_t length = strcspn(json, "\x7f");

        print_bytes(STYLE_PLAIN, json, length);
        if (json[length] == '\0')
            return;
        fputs("\\u007f", stdout);
        json += length + 1;
    }
}
