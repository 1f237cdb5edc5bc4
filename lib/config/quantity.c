#include "config/quantity.h"

#include "base/alloc.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

constexpr int MOST_DIGITS = 30;

/* Each reader moves `text` past what it read, and any spaces after that. */
static bool read_number(const char **text, double *number)
{
    const char *c = *text;
    double scale = 1;

    for (*number = 0; isdigit((unsigned char)*c); c++)
        *number = *number * 10 + (*c - '0');
    if (c > *text && c[0] == '.' && isdigit((unsigned char)c[1])) {
        for (c++; isdigit((unsigned char)*c); c++) {
            *number = *number * 10 + (*c - '0');
            scale *= 10;
        }
    }
    if (c == *text || c - *text > MOST_DIGITS)
        return false;
    *number /= scale;
    *text = c + strspn(c, " ");
    return true;
}

/* Lower case only: "1M" is as likely to mean a month. */
static bool read_unit(const char **text, usec *unit)
{
    static const struct {
        const char *name;
        usec length;
    } units[] = {{"ms", MILLISECOND}, {"s", SECOND}, {"m", MINUTE}, {"h", HOUR}, {"d", DAY}};

    for (size_t i = 0; i < COUNT_OF(units); i++) {
        size_t length = strlen(units[i].name);

        if (strncmp(*text, units[i].name, length) == 0) {
            *text += length + strspn(*text + length, " ");
            *unit = units[i].length;
            return true;
        }
    }
    return false;
}

static int64_t rounded(double number)
{
    return number < (double)NEVER ? llround(number) : NEVER;
}

bool quantity_count(const char *text, int64_t *count)
{
    double number;

    if (text[strspn(text, "0123456789")] != '\0' || !read_number(&text, &number))
        return false;
    *count = rounded(number);
    return true;
}

bool quantity_duration(const char *text, usec *duration)
{
    double total = 0;
    usec previous_unit = NEVER;

    do {
        double number;
        usec unit;

        if (!read_number(&text, &number) || !read_unit(&text, &unit) || unit >= previous_unit)
            return false;
        total += number * (double)unit;
        previous_unit = unit;
    } while (*text != '\0');
    *duration = rounded(total);
    return true;
}

bool quantity_rate(const char *text, double *per_second)
{
    double calls;
    usec period;

    if (!read_number(&text, &calls) || *text != '/')
        return false;
    text += 1 + strspn(text + 1, " ");
    if (read_unit(&text, &period) ? *text != '\0' : !quantity_duration(text, &period))
        return false;
    if (calls <= 0 || period == 0)
        return false;
    *per_second = calls * (double)SECOND / (double)period;
    return true;
}
