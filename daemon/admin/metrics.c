#include "admin/metrics.h"

#include "base/alloc.h"
#include "states.h"

#include <inttypes.h>
#include <string.h>

static const char *const outcomes[ATTEMPT_OUTCOMES] = {
    [ATTEMPT_DELIVERED] = "delivered",
    [ATTEMPT_RETRY] = "retry",
    [ATTEMPT_DEAD] = "dead",
};
static const char *const conditions[] = {"ok",       "paused",   "throttled", "down",
                                         "unrouted", "no_relay", "copied"};

/* One endpoint's samples of one metric. */
struct series {
    struct buffer *page;
    const char *name;
    const char *endpoint;
};

static double seconds(usec duration)
{
    return (double)duration / SECOND;
}

static void append_label_value(struct buffer *page, const char *text)
{
    for (;;) {
        size_t plain = strcspn(text, "\\\"\n");

        buffer_append(page, text, plain);
        text += plain;
        if (*text == '\0')
            return;
        buffer_printf(page, "\\%c", *text == '\n' ? 'n' : *text);
        text++;
    }
}

/* Up to the endpoint's label. The caller adds any others, the brace and the value. */
static struct buffer *sample(const struct series *series, const char *suffix)
{
    buffer_append_text(series->page, series->name);
    buffer_append_text(series->page, suffix);
    buffer_append_text(series->page, "{endpoint=\"");
    append_label_value(series->page, series->endpoint);
    buffer_append_text(series->page, "\"");
    return series->page;
}

static void write_delivered(const struct series *series, const struct stats *stats)
{
    buffer_printf(sample(series, ""), "} %" PRIu64 "\n", stats->delivered);
}

static void write_attempts(const struct series *series, const struct stats *stats)
{
    for (size_t i = 0; i < ATTEMPT_OUTCOMES; i++)
        buffer_printf(sample(series, ""), ",outcome=\"%s\"} %" PRIu64 "\n", outcomes[i],
                      stats->attempts[i]);
}

static void write_durations(const struct series *series, const struct stats *stats)
{
    uint64_t count = 0;

    for (size_t i = 0; i < DURATION_BUCKETS; i++) {
        struct buffer *page = sample(series, "_bucket");

        count += stats->durations[i];
        if (stats_duration_bounds[i] == NEVER)
            buffer_printf(page, ",le=\"+Inf\"} %" PRIu64 "\n", count);
        else
            buffer_printf(page, ",le=\"%g\"} %" PRIu64 "\n", seconds(stats_duration_bounds[i]),
                          count);
    }
    buffer_printf(sample(series, "_sum"), "} %.6f\n", seconds(stats->duration_sum));
    buffer_printf(sample(series, "_count"), "} %" PRIu64 "\n", count);
}

static void write_messages(const struct series *series, const json_t *row)
{
    for (size_t i = 0; i < COUNT_OF(message_states); i++)
        buffer_printf(sample(series, ""), ",state=\"%s\"} %" JSON_INTEGER_FORMAT "\n",
                      message_states[i],
                      json_integer_value(json_object_get(row, message_states[i])));
}

static void write_oldest_age(const struct series *series, const json_t *row)
{
    buffer_printf(sample(series, ""), "} %.3f\n",
                  json_number_value(json_object_get(row, "oldest_age")));
}

static void write_condition(const struct series *series, const json_t *row)
{
    const char *condition = json_string_value(json_object_get(row, "condition"));

    for (size_t i = 0; i < COUNT_OF(conditions); i++)
        buffer_printf(sample(series, ""), ",condition=\"%s\"} %d\n", conditions[i],
                      strcmp(condition, conditions[i]) == 0);
}

/* Each comes either from this relay's own work or from a row of outbox.status. */
static const struct endpoint_metric {
    const char *name, *type, *help;
    void (*from_stats)(const struct series *series, const struct stats *stats);
    void (*from_status)(const struct series *series, const json_t *row);
} endpoint_metrics[] = {
    {"outboxd_delivered_total", "counter", "Messages that this relay delivered.",
     .from_stats = write_delivered},
    {"outboxd_attempts_total", "counter", "This relay's attempts, by what became of the message.",
     .from_stats = write_attempts},
    {"outboxd_request_duration_seconds", "histogram", "How long this relay's calls took.",
     .from_stats = write_durations},
    {"outboxd_messages", "gauge", "Messages in the outbox.", .from_status = write_messages},
    {"outboxd_oldest_age_seconds", "gauge",
     "Age of the oldest message that is neither scheduled nor dead; 0 if there is none.",
     .from_status = write_oldest_age},
    {"outboxd_endpoint_condition", "gauge", "1 for the endpoint's condition, 0 for the others.",
     .from_status = write_condition},
};

static void describe(struct buffer *page, const char *name, const char *type, const char *help)
{
    buffer_printf(page, "# HELP %s %s\n# TYPE %s %s\n", name, help, name, type);
}

static void write_gauge(struct buffer *page, const char *name, const char *help, double value)
{
    describe(page, name, "gauge", help);
    buffer_printf(page, "%s %g\n", name, value);
}

void metrics_write(struct buffer *page, const struct relay *relay, const struct config *config,
                   const struct tally *tally)
{
    const json_t *rows = json_object_get(tally->status, "endpoints");
    struct error why;

    describe(page, "outboxd_build_info", "gauge", "Always 1.");
    buffer_append_text(page, "outboxd_build_info{version=\"" OUTBOXD_VERSION "\"} 1\n");
    write_gauge(page, "outboxd_healthy", "1 if this relay holds its lease and makes progress.",
                relay_is_healthy(relay, &why));
    write_gauge(page, "outboxd_status_available", "1 if the metrics from the database are present.",
                tally->status != nullptr);
    if (tally->status != nullptr)
        write_gauge(page, "outboxd_status_age_seconds", "Age of the metrics from the database.",
                    seconds(tally->age));

    for (size_t m = 0; m < COUNT_OF(endpoint_metrics); m++) {
        const struct endpoint_metric *metric = &endpoint_metrics[m];
        struct series series = {.page = page, .name = metric->name};

        describe(page, metric->name, metric->type, metric->help);
        for (size_t i = 0; metric->from_stats != nullptr && i < config->endpoint_count; i++) {
            series.endpoint = config->endpoints[i].name;
            metric->from_stats(&series, relay_stats(relay, series.endpoint));
        }
        for (size_t i = 0; metric->from_status != nullptr && i < json_array_size(rows); i++) {
            const json_t *row = json_array_get(rows, i);

            series.endpoint = json_string_value(json_object_get(row, "endpoint"));
            metric->from_status(&series, row);
        }
    }
}
