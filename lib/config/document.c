#include "config/document.h"

#include "base/alloc.h"
#include "config/limits.h"

#include <assert.h>
#include <jansson.h>
#include <stdlib.h>
#include <string.h>
#include <yaml.h>

struct open_node {
    struct node *node;
    struct buffer entries;
    const struct node *key; /* read, and waiting for its value */
    size_t anchor;          /* index + 1, or 0 */
};

struct builder {
    const char *name;
    struct holdings *memory;
    struct error *err;
    const struct node *root;
    struct open_node open[LIMIT_NESTING];
    size_t depth;
    size_t node_count;
    /* An anchor's node is nullptr until it is complete, so the tree can have no cycle. */
    const struct node *anchored[LIMIT_ANCHORS];
    size_t anchor_count;
    json_t *anchor_indexes;
};

static bool fail(const struct builder *builder, unsigned line, const char *problem)
{
    return error_set(builder->err, "%s:%u: %s", builder->name, line, problem);
}

static bool fail_limit(const struct builder *builder, unsigned line, int limit, const char *what)
{
    return error_set(builder->err, "%s:%u: more than %d %s", builder->name, line, limit, what);
}

static bool count_nodes(struct builder *builder, unsigned line, size_t count)
{
    builder->node_count += count;
    return builder->node_count <= LIMIT_NODES ||
           fail_limit(builder, line, LIMIT_NODES, "keys and values");
}

static int compare_keys(const void *a, const void *b)
{
    return strcmp(((const struct entry *)a)->key->text, ((const struct entry *)b)->key->text);
}

const struct node *document_find(const struct node *map, const char *key)
{
    if (map == nullptr || map->type != NODE_MAP || map->count == 0)
        return nullptr;

    const struct entry wanted = {.key = &(struct node){.text = key}};
    const struct entry *found =
        bsearch(&wanted, map->entries, map->count, sizeof wanted, compare_keys);

    return found != nullptr ? found->value : nullptr;
}

static bool sort_keys(const struct builder *builder, struct node *map)
{
    qsort(map->entries, map->count, sizeof *map->entries, compare_keys);
    for (size_t i = 1; i < map->count; i++) {
        const struct node *a = map->entries[i - 1].key;
        const struct node *b = map->entries[i].key;

        if (strcmp(a->text, b->text) == 0)
            return error_set(builder->err, "%s:%u: \"%.*s\" is repeated from line %u; remove one",
                             builder->name, a->line > b->line ? a->line : b->line, LIMIT_NAME_BYTES,
                             a->text, a->line > b->line ? b->line : a->line);
    }
    return true;
}

/* Gives `map` the entries of `source` that it lacks, and drops its "<<". */
static bool merge(struct builder *builder, struct node *map, const struct node *source)
{
    if (source->type != NODE_MAP)
        return fail(builder, map->line, "\"<<\" takes a map or a list of maps, such as *name");
    if (!count_nodes(builder, map->line, map->count + source->count))
        return false;

    struct entry *entries =
        holdings_array(builder->memory, map->count + source->count, sizeof *entries);
    size_t count = 0;

    for (size_t i = 0; i < map->count; i++)
        if (strcmp(map->entries[i].key->text, "<<") != 0)
            entries[count++] = map->entries[i];
    for (size_t i = 0; i < source->count; i++)
        if (document_find(map, source->entries[i].key->text) == nullptr)
            entries[count++] = source->entries[i];
    map->entries = entries;
    map->count = count;
    return sort_keys(builder, map);
}

static bool finish_map(struct builder *builder, struct node *map)
{
    if (!sort_keys(builder, map))
        return false;

    const struct node *sources = document_find(map, "<<");

    if (sources == nullptr)
        return true;
    if (sources->type != NODE_LIST || sources->count == 0)
        return merge(builder, map, sources);
    for (size_t i = 0; i < sources->count; i++)
        if (!merge(builder, map, sources->entries[i].value))
            return false;
    return true;
}

/* Hands a complete node to the one that encloses it. */
static bool attach(struct builder *builder, const struct node *node, size_t anchor)
{
    if (anchor > 0)
        builder->anchored[anchor - 1] = node;
    if (!count_nodes(builder, node->line, 1))
        return false;
    if (builder->depth == 0) {
        /* A closing "---" starts a document with nothing in it. */
        if (builder->root != nullptr && node->type != NODE_EMPTY)
            return fail(builder, node->line, "a second YAML document; remove the \"---\" above");
        if (builder->root == nullptr)
            builder->root = node;
        return true;
    }

    struct open_node *parent = &builder->open[builder->depth - 1];

    if (parent->node->type == NODE_MAP && parent->key == nullptr) {
        parent->key = node;
        return (node->type != NODE_LIST && node->type != NODE_MAP) ||
               fail(builder, node->line, "a key must be text; quote a value that starts with {");
    }
    buffer_append(&parent->entries, &(struct entry){parent->key, node}, sizeof(struct entry));
    parent->key = nullptr;
    return true;
}

/* What scalars, lists and maps have in common. */
static bool begin(struct builder *builder, struct open_node *open, unsigned line,
                  const yaml_char_t *anchor, const yaml_char_t *tag)
{
    *open = (struct open_node){.node = holdings_array(builder->memory, 1, sizeof(struct node))};
    *open->node = (struct node){.line = line, .text = ""};
    /* Ignoring a tag would silently drop the start of a password such as "!abc def". */
    if (tag != nullptr && strcmp((const char *)tag, YAML_STR_TAG) != 0)
        return fail(builder, line, "YAML tags are not supported; quote a value that starts with !");
    if (anchor == nullptr)
        return true;
    if (builder->anchor_count == LIMIT_ANCHORS)
        return fail_limit(builder, line, LIMIT_ANCHORS, "anchors");
    open->anchor = ++builder->anchor_count;
    json_object_set_new(builder->anchor_indexes, (const char *)anchor,
                        must(json_integer((json_int_t)open->anchor)));
    return true;
}

static bool add_scalar(struct builder *builder, const yaml_event_t *event, unsigned line)
{
    const char *text = (const char *)event->data.scalar.value;
    bool is_plain = event->data.scalar.plain_implicit;
    struct open_node scalar;

    if (!begin(builder, &scalar, line, event->data.scalar.anchor, event->data.scalar.tag))
        return false;
    if (strlen(text) != event->data.scalar.length)
        return fail(builder, line, "a value holds a NUL character");
    scalar.node->text = holdings_keep(builder->memory, xstrdup(text));
    if (is_plain && *text == '\0')
        scalar.node->type = NODE_EMPTY;
    else if (is_plain && (strcasecmp(text, "null") == 0 || strcmp(text, "~") == 0))
        scalar.node->type = NODE_NULL;
    else
        scalar.node->type = NODE_SCALAR;
    return attach(builder, scalar.node, scalar.anchor);
}

static bool add_alias(struct builder *builder, const char *name, unsigned line)
{
    json_int_t anchor = json_integer_value(json_object_get(builder->anchor_indexes, name));

    if (anchor == 0 || builder->anchored[anchor - 1] == nullptr)
        return fail(builder, line,
                    "this alias names no finished anchor above; quote a value that starts with *");
    return attach(builder, builder->anchored[anchor - 1], 0);
}

static bool open_collection(struct builder *builder, enum node_type type, unsigned line,
                            const yaml_char_t *anchor, const yaml_char_t *tag)
{
    if (builder->depth == LIMIT_NESTING)
        return fail_limit(builder, line, LIMIT_NESTING, "levels of nesting");
    if (!begin(builder, &builder->open[builder->depth], line, anchor, tag))
        return false;
    builder->open[builder->depth++].node->type = type;
    return true;
}

static bool close_collection(struct builder *builder)
{
    assert(builder->depth > 0);

    struct open_node *open = &builder->open[--builder->depth];
    struct node *node = open->node;

    node->count = open->entries.length / sizeof(struct entry);
    node->entries = holdings_keep(builder->memory, buffer_take(&open->entries));
    return (node->type != NODE_MAP || finish_map(builder, node)) &&
           attach(builder, node, open->anchor);
}

static bool add_event(struct builder *builder, const yaml_event_t *event)
{
    unsigned line = (unsigned)event->start_mark.line + 1;

    switch (event->type) {
    case YAML_SCALAR_EVENT:
        return add_scalar(builder, event, line);
    case YAML_ALIAS_EVENT:
        return add_alias(builder, (const char *)event->data.alias.anchor, line);
    case YAML_SEQUENCE_START_EVENT:
        return open_collection(builder, NODE_LIST, line, event->data.sequence_start.anchor,
                               event->data.sequence_start.tag);
    case YAML_MAPPING_START_EVENT:
        return open_collection(builder, NODE_MAP, line, event->data.mapping_start.anchor,
                               event->data.mapping_start.tag);
    case YAML_SEQUENCE_END_EVENT:
    case YAML_MAPPING_END_EVENT:
        return close_collection(builder);
    default:
        return true;
    }
}

static const char *likely_fix(const yaml_parser_t *parser, const char *text)
{
    const char *context = parser->context != nullptr ? parser->context : "";

    if (parser->error == YAML_READER_ERROR)
        return "save the file as UTF-8";
    if (strstr(text, "\xc2\xa0") != nullptr)
        return "the file holds a non-breaking space; replace it with a plain one";
    if (strstr(context, "flow") != nullptr)
        return "close each [ and {, and between them put quotes around ${...}";
    if (strstr(context, "quoted") != nullptr)
        return "close the quote, and use single quotes around a backslash";
    return "indent with spaces, not tabs, and quote a value that holds \": \" or starts with a "
           "symbol";
}

static bool fail_syntax(const struct builder *builder, const yaml_parser_t *parser,
                        const char *text)
{
    size_t line = parser->problem_mark.line + 1;

    /* The reader knows only the offset. */
    for (size_t i = 0; parser->error == YAML_READER_ERROR && i < parser->problem_offset; i++)
        line += text[i] == '\n';
    return error_set(builder->err, "%s:%zu: not valid YAML: %s; %s", builder->name, line,
                     parser->problem != nullptr ? parser->problem : "out of memory",
                     likely_fix(parser, text));
}

const struct node *document_parse(const char *name, const char *text, size_t length,
                                  struct holdings *memory, struct error *err)
{
    struct builder builder = {
        .name = name, .memory = memory, .err = err, .anchor_indexes = must(json_object())};
    yaml_parser_t parser;
    bool ok = true;

    must(yaml_parser_initialize(&parser) ? &parser : nullptr);
    yaml_parser_set_input_string(&parser, (const unsigned char *)text, length);
    for (bool ended = false; ok && !ended;) {
        yaml_event_t event;

        ok = yaml_parser_parse(&parser, &event) ? add_event(&builder, &event)
                                                : fail_syntax(&builder, &parser, text);
        ended = event.type == YAML_STREAM_END_EVENT;
        yaml_event_delete(&event);
    }
    /* Perhaps caught half-written: reloading it would take every endpoint away. */
    if (ok && (builder.root == nullptr || builder.root->type == NODE_EMPTY))
        ok = fail(&builder, 1, "the file has no settings; it needs at least \"endpoints:\"");
    while (builder.depth > 0)
        buffer_free(&builder.open[--builder.depth].entries);
    json_decref(builder.anchor_indexes);
    yaml_parser_delete(&parser);
    return ok ? builder.root : nullptr;
}
