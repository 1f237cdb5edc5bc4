#include "selection.h"

#include "base/alloc.h"
#include "base/text.h"
#include "config/quantity.h"
#include "embedded/sql.h"
#include "states.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* Adds to the text of an array. `item` needs no quoting. */
static void append_item(struct buffer *array, const char *item)
{
    if (array->length > 0)
        buffer_truncate(array, array->length - 1);
    buffer_printf(array, "%c%s}", array->length > 0 ? ',' : '{', item);
}

static bool read_ids(struct selection *selection, const struct invocation *invocation,
                     struct error *err)
{
    struct buffer array = {};
    bool ok = true;

    for (size_t i = 0; ok && i < invocation->argument_count; i++) {
        const char *word = invocation->arguments[i];
        int64_t id;

        if (command_parse_number(word, 0, INT64_MAX, &id))
            append_item(&array, word);
        else
            ok = error_set(err, "\"%s\" is not a message's id; did you mean --endpoint %s?", word,
                           word);
    }
    selection->ids = array.data;
    return ok;
}

static bool append_state(struct buffer *array, const char *word, struct error *err)
{
    for (size_t i = 0; i < COUNT_OF(message_states); i++) {
        if (strcasecmp(word, message_states[i]) == 0) {
            append_item(array, message_states[i]);
            return true;
        }
    }

    const char *closest = text_closest(word, message_states, COUNT_OF(message_states));

    if (closest != nullptr)
        return error_set(err, "unknown state \"%s\"; did you mean \"%s\"?", word, closest);
    return error_set(err, "unknown state \"%s\"; `outboxd list --help` names them", word);
}

static bool read_states(struct selection *selection, const char *list, struct error *err)
{
    struct buffer array = {};
    char *words = xstrdup(list);
    bool ok = true;

    for (char *rest = words; ok && rest != nullptr;)
        ok = append_state(&array, strsep(&rest, ","), err);
    free(words);
    selection->states = array.data;
    return ok;
}

/* An age becomes a time here, so that it does not move while the command works. */
static bool read_before(struct selection *selection, const char *text, struct session *session,
                        struct error *err)
{
    usec age = 0;
    bool is_age = quantity_duration(text, &age);
    char *microseconds = xasprintf("%" PRId64, age);
    struct rows *rows = session_query(session, sql_selection_time,
                                      VALUES(is_age ? nullptr : text, microseconds), err);

    free(microseconds);
    if (rows == nullptr)
        return error_set(err,
                         "--before takes an age such as 2h, or a time such as "
                         "\"2025-03-01 14:00\": %s",
                         err->text);
    selection->before = xstrdup(rows_text(rows, 0, "time"));
    rows_free(rows);
    return true;
}

static bool read_filters(struct selection *selection, const struct invocation *invocation,
                         struct session *session, struct error *err)
{
    const char *state = invocation_value(invocation, "state");
    const char *before = invocation_value(invocation, "before");
    int64_t status;

    selection->endpoint = invocation_value(invocation, "endpoint");
    selection->status = invocation_value(invocation, "status");
    if (selection->endpoint != nullptr && *selection->endpoint == '\0')
        return error_set(err, "--endpoint is empty");
    if (selection->status != nullptr && !command_parse_number(selection->status, 100, 999, &status))
        return error_set(err, "--status takes a code such as 422, not \"%s\"", selection->status);
    return (state == nullptr || read_states(selection, state, err)) &&
           (before == nullptr || read_before(selection, before, session, err));
}

enum exit_status selection_read(struct selection *selection, const struct invocation *invocation,
                                struct session *session)
{
    struct error err;

    *selection = (struct selection){};
    if (!read_ids(selection, invocation, &err) ||
        !read_filters(selection, invocation, session, &err))
        return command_fail(EXIT_USAGE, "%s", err.text);
    if (selection->ids != nullptr && selection_has_filter(selection))
        return command_fail(EXIT_USAGE, "give either ids or filters, not both");
    return EXIT_DONE;
}

void selection_free(struct selection *selection)
{
    free(selection->ids);
    free(selection->states);
    free(selection->before);
}

bool selection_has_filter(const struct selection *selection)
{
    return selection->endpoint != nullptr || selection->states != nullptr ||
           selection->status != nullptr || selection->before != nullptr;
}

struct rows *selection_find(const struct selection *selection, const char *limit,
                            struct session *session, struct error *err)
{
    if (selection->ids != nullptr)
        return session_query(session, sql_selection_given, VALUES(selection->ids), err);
    return session_query(
        session, sql_selection_ids,
        VALUES(selection->endpoint, selection->states, selection->status, selection->before, limit),
        err);
}

int64_t selection_total(const struct rows *chunks)
{
    int64_t total = 0;

    for (size_t i = 0; i < rows_count(chunks); i++)
        total += rows_int64(chunks, i, "count");
    return total;
}

void selection_check_endpoint(struct session *session, const char *name)
{
    struct error ignored;
    struct rows *rows =
        name != nullptr ? session_query(session, sql_endpoint_names, NO_VALUES, &ignored) : nullptr;

    if (rows == nullptr)
        return;

    size_t count = rows_count(rows);
    const char **names = xcalloc(count + 1, sizeof *names);
    bool is_known = false;

    for (size_t i = 0; i < count; i++) {
        names[i] = rows_text(rows, i, "name");
        is_known = is_known || strcmp(names[i], name) == 0;
    }

    const char *closest = text_closest(name, names, count);

    if (!is_known && closest != nullptr)
        command_note("no relay or message uses \"%s\"; did you mean \"%s\"?", name, closest);
    else if (!is_known)
        command_note("no relay or message uses \"%s\"", name);
    free(names);
    rows_free(rows);
}
