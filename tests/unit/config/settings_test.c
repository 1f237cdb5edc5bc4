/* Holds docs/configuration.md against the table of settings. */
#include "config/settings.h"

#include "config/file.h"
#include "support/config_text.h"
#include "support/test.h"

#include <stdlib.h>
#include <string.h>

static struct buffer read_manual(void)
{
    struct buffer manual = {};
    struct error err;

    assert_true(file_read(OUTBOXD_SOURCE_DIR "/docs/configuration.md", 1 << 20, &manual, &err));
    return manual;
}

/* The first three cells of the setting's row. */
static char *expected_row(const struct setting *setting)
{
    struct buffer row = {};

    buffer_printf(&row, "\n| `%s` |", setting->name);
    if (setting->built_in != nullptr)
        buffer_printf(&row, " `%s`", setting->built_in);
    buffer_append_text(&row, setting->required ? " required |" : " |");
    if (setting->lowest != nullptr)
        buffer_printf(&row, " `%s` to `%s`", setting->lowest, setting->highest);
    if (setting->word != nullptr)
        buffer_printf(&row, ", `%s`", setting->word);
    for (size_t i = 0; setting->choices != nullptr && setting->choices[i] != nullptr; i++)
        buffer_printf(&row, i == 0 ? " `%s`" : ", `%s`", setting->choices[i]);
    buffer_append_text(&row, " |");
    return buffer_take(&row);
}

static void the_manual_has_each_setting_and_no_other(void **)
{
    struct buffer manual = read_manual();
    const char *end = strstr(manual.data, "\n## Values");
    int unmatched = 0;

    for (const char *row = manual.data; row < end; row++)
        unmatched += strncmp(row, "\n| `", 4) == 0;
    for (size_t i = 0; i < SETTING_COUNT; i++) {
        if (settings[i].shape == SHAPE_SECTION)
            continue;

        char *row = expected_row(&settings[i]);

        if (strstr(manual.data, row) == nullptr)
            fail_msg("docs/configuration.md lacks the row%s", row);
        unmatched--;
        free(row);
    }
    assert_int_equal(unmatched, 0);
    buffer_free(&manual);
}

static void the_manual_s_examples_load(void **)
{
    struct buffer manual = read_manual();
    int loaded = 0;

    setenv("INTERNAL_TOKEN", "token", 1);
    for (char *rest = manual.data; (rest = strstr(rest, "```yaml\n")) != nullptr; loaded++) {
        const char *example = rest + strlen("```yaml\n");

        rest = strstr(example, "```");
        *rest++ = '\0';
        config_release(config_from_text(example));
    }
    assert_true(loaded > 0);
    buffer_free(&manual);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_manual_has_each_setting_and_no_other),
        cmocka_unit_test(the_manual_s_examples_load),
    };

    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
