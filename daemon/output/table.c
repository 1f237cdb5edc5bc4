#include "output/table.h"

#include "base/alloc.h"
#include "base/text.h"
#include "output/terminal.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

constexpr int GAP = 2;
constexpr int NARROWEST_PROSE = 24;

static enum style style_of_state(const char *word)
{
    static const struct {
        const char *word;
        enum style style;
    } styles[] = {
        {"ok", STYLE_GOOD},           {"sending", STYLE_GOOD},     {"paused", STYLE_WARNING},
        {"throttled", STYLE_WARNING}, {"retrying", STYLE_WARNING}, {"blocked", STYLE_WARNING},
        {"finishing", STYLE_WARNING}, {"dead", STYLE_BAD},         {"down", STYLE_BAD},
        {"unrouted", STYLE_BAD},      {"no_relay", STYLE_BAD},     {"copied", STYLE_BAD},
    };

    for (size_t i = 0; i < COUNT_OF(styles); i++)
        if (strcmp(styles[i].word, word) == 0)
            return styles[i].style;
    return STYLE_PLAIN;
}

static size_t column_count(const struct table *table)
{
    size_t count = 0;

    while (count < TABLE_COLUMNS_MAX && table->columns[count].field != nullptr)
        count++;
    return count;
}

/* The heading if `rows` is nullptr. The caller frees it. */
static char *cell_text(const struct column *column, const struct rows *rows, size_t row)
{
    const char *text = rows != nullptr ? rows_text(rows, row, column->field) : column->heading;
    struct buffer printable = {};

    if (text == nullptr || *text == '\0')
        text = "-";
    text_append_printable(&printable, text, strlen(text));
    return buffer_take(&printable);
}

static void measure_line(struct table *table, const struct rows *rows, size_t row)
{
    for (size_t i = 0; i < column_count(table); i++) {
        char *text = cell_text(&table->columns[i], rows, row);
        size_t width;

        terminal_fit(text, SIZE_MAX, &width);
        table->widths[i] = MAX(table->widths[i], width);
        free(text);
    }
}

static void print_wrapped(enum style style, const char *text, size_t indent)
{
    size_t width = terminal_width();
    size_t room = width >= indent + NARROWEST_PROSE ? width - indent : SIZE_MAX;

    for (;;) {
        size_t used;
        size_t length = terminal_fit(text, room, &used);
        const char *space = text[length] != '\0' ? memrchr(text, ' ', length + 1) : nullptr;

        if (space != nullptr && space != text)
            length = (size_t)(space - text);
        terminal_write(style, text, length);
        text += length + (text[length] == ' ');
        if (*text == '\0' || length == 0)
            return;
        printf("\n%*s", (int)indent, "");
    }
}

static void print_line(const struct table *table, const struct rows *rows, size_t row)
{
    size_t count = column_count(table);
    size_t indent = 0;

    for (size_t i = 0; i < count; i++) {
        enum column_kind kind = table->columns[i].kind;
        char *text = cell_text(&table->columns[i], rows, row);
        enum style style = kind == COLUMN_STATE ? style_of_state(text) : STYLE_PLAIN;
        size_t width;
        size_t length = terminal_fit(text, SIZE_MAX, &width);
        int padding = (int)(table->widths[i] - width);

        if (rows == nullptr)
            style = STYLE_BOLD;
        if (kind == COLUMN_NUMBER)
            printf("%*s", padding, "");
        if (kind == COLUMN_PROSE)
            print_wrapped(style, text, indent);
        else
            terminal_write(style, text, length);
        if (i + 1 < count)
            printf("%*s", GAP + (kind == COLUMN_NUMBER ? 0 : padding), "");
        indent += table->widths[i] + GAP;
        free(text);
    }
    putchar('\n');
}

void table_print(struct table *table, const struct rows *rows)
{
    size_t count = rows_count(rows);

    for (size_t row = 0; row < count; row++)
        measure_line(table, rows, row);
    if (table->printed == 0 && count > 0 && table->columns[0].heading != nullptr) {
        measure_line(table, nullptr, 0);
        print_line(table, nullptr, 0);
    }
    for (size_t row = 0; row < count; row++)
        print_line(table, rows, row);
    table->printed += count;
}
