#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>

bool error_set(struct error *err, const char *format, ...)
{
    struct error composed;
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(composed.text, sizeof composed.text, format, arguments);
    va_end(arguments);
    *err = composed;
    return false;
}
