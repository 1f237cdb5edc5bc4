#include "config/reader.h"

#include <stdarg.h>
#include <stdio.h>

/* Roughly what keeping a value costs beyond its text, so that short ones count too. */
constexpr int VALUE_OVERHEAD = 64;

bool reader_fail(const struct reader *reader, const struct node *node, const char *format, ...)
{
    struct error problem;
    va_list arguments;

    va_start(arguments, format);
    (void)vsnprintf(problem.text, sizeof problem.text, format, arguments);
    va_end(arguments);
    if (reader->scope != nullptr)
        error_set(&problem, "%s: %s", reader->scope, problem.text);
    return error_set(reader->err, "%s:%u: %s", reader->path, node->line, problem.text);
}

bool reader_expand(struct reader *reader, const char *name, const struct node *node,
                   struct value *value)
{
    struct buffer *text = &value->expansion.text;
    struct error problem;

    *value = (struct value){.reader = reader, .node = node};
    if (node->type == NODE_LIST || node->type == NODE_MAP)
        return reader_fail(reader, node, "%s takes a single value, not a %s", name,
                           node->type == NODE_LIST ? "list" : "map");
    if (node->type != NODE_SCALAR)
        return reader_fail(reader, node, "%s has no value; quote one that starts with # or &",
                           name);
    buffer_append_text(text, "");

    bool ok = substitute(node->text, reader->directory, &value->expansion, &problem);

    value->text = holdings_keep(reader->kept, text->data);
    if (!ok)
        return reader_fail(reader, node, "%s: %s", name, problem.text);
    reader->expanded_bytes += text->length + VALUE_OVERHEAD;
    return reader->expanded_bytes <= LIMIT_EXPANDED_BYTES ||
           reader_fail(reader, node,
                       "with aliases and defaults written out, the settings exceed %d MiB",
                       LIMIT_EXPANDED_BYTES >> 20);
}
