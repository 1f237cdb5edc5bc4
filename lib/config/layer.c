#include "config/layer.h"

#include "base/text.h"

#include <string.h>

#define KEY_CHARACTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_-."

constexpr int LONGEST_QUOTED_KEY = 24;

static const char *last_part(const char *name)
{
    const char *dot = strrchr(name, '.');

    return dot != nullptr ? dot + 1 : name;
}

static bool is_within(const char *name, const char *section)
{
    size_t length = strlen(section);

    return strncmp(name, section, length) == 0 && name[length] == '.';
}

/* `section` is "" for the outermost map. */
static bool is_directly_within(const char *name, const char *section)
{
    if (*section == '\0')
        return last_part(name) == name;
    return is_within(name, section) && last_part(name) == name + strlen(section) + 1;
}

static bool is_given(const struct entry *slot)
{
    return slot->value != nullptr && slot->value->type != NODE_NULL;
}

void layer_of_built_ins(struct layer *layer, struct holdings *memory)
{
    *layer = (struct layer){};
    for (size_t row = 0; row < SETTING_COUNT; row++) {
        const char *text = settings[row].built_in;
        struct error unused;

        if (text != nullptr)
            layer->slots[row].value = document_parse("", text, strlen(text), memory, &unused);
    }
}

/* Appends a guess at what was meant, or else what would have been right. */
static void suggest(struct buffer *out, const char *key, const char *section, unsigned places)
{
    const char *candidates[SETTING_COUNT];
    const struct setting *elsewhere = nullptr;
    size_t count = 0;

    for (const struct setting *row = settings; row < settings + SETTING_COUNT; row++) {
        if ((row->places & places) != 0 && is_directly_within(row->name, section))
            candidates[count++] = last_part(row->name);
        else if (elsewhere == nullptr &&
                 (strcmp(key, last_part(row->name)) == 0 || strcmp(key, row->name) == 0))
            elsewhere = row;
    }

    const char *closest = text_closest(key, candidates, count);

    if (closest != nullptr) {
        buffer_printf(out, "did you mean \"%s\"?", closest);
    } else if (elsewhere != nullptr && last_part(elsewhere->name) != elsewhere->name) {
        buffer_printf(out, "\"%s\" belongs, indented, under \"%.*s\"", last_part(elsewhere->name),
                      (int)(last_part(elsewhere->name) - elsewhere->name - 1), elsewhere->name);
    } else if (elsewhere != nullptr) {
        buffer_printf(out, "it belongs %s; check the indentation",
                      elsewhere->places == FOR_FILE ? "at the top level"
                                                    : "directly under an endpoint or \"defaults\"");
    } else {
        for (size_t i = 0; i < count; i++)
            buffer_printf(out, i == 0 ? "expected one of %s" : ", %s", candidates[i]);
    }
}

static bool fail_unknown(const struct reader *reader, const struct node *key, const char *section,
                         unsigned places)
{
    /* After a slip such as {bearer:abc}, the rest of the key is a secret. */
    size_t length = strspn(key->text, KEY_CHARACTERS);
    struct buffer fix = {};

    if (length > LONGEST_QUOTED_KEY)
        length = 4;
    if (key->text[length] == ':')
        buffer_append_text(&fix, "put a space after the colon");
    else
        suggest(&fix, key->text, section, places);
    reader_fail(reader, key, "unknown setting \"%s%s%.*s%s\"; %s", section,
                *section != '\0' ? "." : "", (int)length, key->text,
                key->text[length] != '\0' ? "..." : "", buffer_text(&fix));
    buffer_free(&fix);
    return false;
}

static size_t find_row(const char *key, const char *section, unsigned places)
{
    size_t row = 0;

    for (; row < SETTING_COUNT; row++)
        if ((settings[row].places & places) != 0 &&
            strcmp(last_part(settings[row].name), key) == 0 &&
            is_directly_within(settings[row].name, section))
            break;
    return row;
}

static bool read_section(struct layer *layer, struct reader *reader, const struct node *map,
                         const char *section, unsigned places)
{
    for (size_t i = 0; i < map->count; i++) {
        const struct entry *entry = &map->entries[i];
        size_t row = find_row(entry->key->text, section, places);

        if (row == SETTING_COUNT)
            return fail_unknown(reader, entry->key, section, places);

        bool takes_map = settings[row].shape == SHAPE_SECTION || settings[row].shape == SHAPE_MAP;
        enum node_type type = entry->value->type;

        if (takes_map && (type == NODE_SCALAR || type == NODE_LIST))
            return reader_fail(reader, entry->key, "%s takes indented \"name: value\" lines",
                               settings[row].name);
        /* A map whose lines are all commented out says nothing. */
        if (!takes_map || type == NODE_NULL || entry->value->count > 0)
            layer->slots[row] = *entry;
    }
    return true;
}

bool layer_read(struct layer *layer, struct reader *reader, const struct node *map, unsigned places)
{
    *layer = (struct layer){};
    if (map->type == NODE_SCALAR || map->type == NODE_LIST)
        return reader_fail(reader, map, "expected \"setting: value\" lines, such as \"%s\"",
                           places == FOR_FILE ? "endpoints:" : "url: https://example.com/");
    if (!read_section(layer, reader, map, "", places))
        return false;
    /* A section comes before its rows, so this reaches the sections that it fills too. */
    for (size_t row = 0; row < SETTING_COUNT; row++)
        if (settings[row].shape == SHAPE_SECTION && is_given(&layer->slots[row]) &&
            !read_section(layer, reader, layer->slots[row].value, settings[row].name, places))
            return false;
    return true;
}

const struct entry *layer_get(const struct layer *layer, const char *name)
{
    const struct entry *slot = &layer->slots[settings_row(name)];

    return is_given(slot) ? slot : nullptr;
}

void layer_clear(struct layer *layer, const char *name)
{
    size_t row = settings_row(name);

    do
        layer->slots[row++] = (struct entry){};
    while (row < SETTING_COUNT && is_within(settings[row].name, name));
}

void layer_cover(struct layer *layer, const struct layer *upper)
{
    for (size_t row = 0; row < SETTING_COUNT; row++) {
        if (is_given(&upper->slots[row]))
            layer->slots[row] = upper->slots[row];
        else if (upper->slots[row].value != nullptr)
            layer_clear(layer, settings[row].name);
    }
}

bool layer_check_required(const struct layer *layer, const struct reader *reader)
{
    size_t section = 0;

    for (size_t row = 0; row < SETTING_COUNT; row++) {
        if (settings[row].shape == SHAPE_SECTION)
            section = row;
        if (settings[row].required && is_given(&layer->slots[section]) &&
            !is_given(&layer->slots[row]))
            return reader_fail(reader, layer->slots[section].key, "%s needs \"%s\"",
                               settings[section].name, last_part(settings[row].name));
    }
    return true;
}

static bool parse_setting(struct reader *reader, const struct setting *setting,
                          const struct node *node, void *field)
{
    bool is_list = setting->shape == SHAPE_LIST && node->type == NODE_LIST;
    size_t count = is_list ? node->count : 1;

    if (count > LIMIT_ENTRIES)
        return reader_fail(reader, node, "%s has more than %d entries", setting->name,
                           LIMIT_ENTRIES);
    for (size_t i = 0; i < count; i++) {
        struct value value;

        if (!reader_expand(reader, setting->name, is_list ? node->entries[i].value : node, &value))
            return false;
        value.setting = setting;
        value.list_length = count;
        if (!setting->parse(&value, field))
            return false;
    }
    return true;
}

bool layer_parse(const struct layer *layer, const struct layer *built_ins, struct reader *reader,
                 unsigned places, void *target)
{
    for (size_t row = 0; row < SETTING_COUNT; row++) {
        const struct setting *setting = &settings[row];
        bool given = is_given(&layer->slots[row]) && (setting->places & places) != 0;
        const struct node *node = given ? layer->slots[row].value : built_ins->slots[row].value;

        /* Every kind of endpoint gets every default, so that no reader meets a nullptr method. */
        if (node == nullptr || setting->parse == nullptr ||
            (setting->places == FOR_FILE) != (places == FOR_FILE))
            continue;
        if (!parse_setting(reader, setting, node, (char *)target + setting->offset))
            return false;
    }
    return true;
}
