#include "config/config.h"

#include "base/alloc.h"
#include "base/text.h"
#include "config/endpoint.h"
#include "config/file.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

struct counted_config {
    struct config config; /* first, so that a pointer to it is a pointer to this */
    struct holdings holdings;
    atomic_uint holders;
};

typedef bool read_function(struct reader *reader, const struct node *root,
                           struct inheritance *inheritance, struct config *config);

static bool read_endpoints(struct reader *reader, const struct node *map,
                           const struct inheritance *inheritance, struct config *config)
{
    reader->scope = nullptr;
    if (map->count > LIMIT_ENDPOINTS)
        return reader_fail(reader, map, "more than %d endpoints", LIMIT_ENDPOINTS);
    config->endpoints = holdings_array(reader->kept, map->count, sizeof *config->endpoints);
    config->endpoint_count = map->count;
    for (size_t i = 0; i < map->count; i++)
        if (!endpoint_read(reader, &map->entries[i], inheritance, &config->endpoints[i]))
            return false;
    return true;
}

static bool read_everything(struct reader *reader, const struct node *root,
                            struct inheritance *inheritance, struct config *config)
{
    struct layer top;

    if (!layer_read(&top, reader, root, FOR_FILE) || !layer_check_required(&top, reader) ||
        !layer_parse(&top, &inheritance->built_ins, reader, FOR_FILE, config))
        return false;

    const struct entry *defaults = layer_get(&top, "defaults");
    const struct entry *endpoints = layer_get(&top, "endpoints");

    return (defaults == nullptr || endpoint_read_defaults(reader, defaults->value, inheritance)) &&
           (endpoints == nullptr || read_endpoints(reader, endpoints->value, inheritance, config));
}

/* The other top-level keys are still looked at: "databse" must not mean the default database. */
static bool read_database(struct reader *reader, const struct node *root,
                          struct inheritance *inheritance, struct config *config)
{
    size_t row = settings_row("database");
    struct layer top;
    struct layer only = {};

    if (!layer_read(&top, reader, root, FOR_FILE))
        return false;
    only.slots[row] = top.slots[row];
    return layer_parse(&only, &inheritance->built_ins, reader, FOR_FILE, config);
}

static void make_printable(struct error *err)
{
    struct buffer printable = {};

    text_append_printable(&printable, err->text, strlen(err->text));
    error_set(err, "%s", buffer_text(&printable));
    buffer_free(&printable);
}

static const struct config *load(const char *path, read_function *read, struct error *err)
{
    struct counted_config *loaded = xcalloc(1, sizeof *loaded);
    struct holdings scratch = {};
    struct inheritance inheritance = {};
    struct buffer text = {};
    const struct node *root = nullptr;
    struct reader reader = {
        .path = path,
        .directory = holdings_keep(&scratch, file_base_directory(path)),
        .kept = &loaded->holdings,
        .err = err,
        .sound_tls = must(json_object()),
    };

    loaded->holders = 1;
    layer_of_built_ins(&inheritance.built_ins, &scratch);
    if (file_read(path, LIMIT_FILE_BYTES, &text, err))
        root = document_parse(path, buffer_text(&text), text.length, &scratch, err);

    bool ok = root != nullptr && read(&reader, root, &inheritance, &loaded->config);

    json_decref(reader.sound_tls);
    buffer_free(&text);
    holdings_free(&scratch);
    if (ok)
        return &loaded->config;
    make_printable(err);
    config_release(&loaded->config);
    return nullptr;
}

const struct config *config_load(const char *path, struct error *err)
{
    return load(path, read_everything, err);
}

char *config_load_database(const char *path, struct error *err)
{
    const struct config *config = load(path, read_database, err);
    char *database = config != nullptr ? xstrdup(config->database) : nullptr;

    config_release(config);
    return database;
}

const struct config *config_retain(const struct config *config)
{
    ((struct counted_config *)config)->holders++;
    return config;
}

void config_release(const struct config *config)
{
    struct counted_config *counted = (struct counted_config *)config;

    if (counted == nullptr || --counted->holders > 0)
        return;
    holdings_free(&counted->holdings);
    free(counted);
}

static int compare_with_name(const void *name, const void *endpoint)
{
    return strcmp(name, ((const struct endpoint_config *)endpoint)->name);
}

const struct endpoint_config *config_find_endpoint(const struct config *config, const char *name)
{
    if (config->endpoint_count == 0)
        return nullptr;
    return bsearch(name, config->endpoints, config->endpoint_count, sizeof *config->endpoints,
                   compare_with_name);
}

bool status_list_has(const struct status_list *list, const char *method, int status)
{
    for (size_t i = 0; i < list->count; i++) {
        const struct status_rule *rule = &list->rules[i];

        if (status >= rule->lowest && status <= rule->highest &&
            (rule->method == nullptr ||
             (method != nullptr && strcasecmp(rule->method, method) == 0)))
            return true;
    }
    return false;
}
