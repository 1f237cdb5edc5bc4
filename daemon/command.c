#include "command.h"

#include "base/alloc.h"
#include "base/secrets.h"
#include "base/text.h"
#include "config/config.h"

#include <assert.h>
#include <ctype.h>
#include <errno.h>
#include <getopt.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { OPTION_CONFIG, OPTION_DATABASE, OPTION_HELP, COMMON_COUNT };
constexpr int OPTIONS_MAX = COMMON_COUNT + COMMAND_OPTIONS_MAX;

/* What getopt_long() returns for the first option that has no letter. */
constexpr int FIRST_CODE = 256;

const struct command_option common_options[COMMON_COUNT + 1] = {
    [OPTION_CONFIG] = {"config", "FILE", "the file (default " CONFIG_DEFAULT_PATH ")", 'c'},
    [OPTION_DATABASE] = {"database", "URL", "the database, instead of the file's", 'd'},
    [OPTION_HELP] = {"help", nullptr, "show this help", 'h'},
};

/* The common options and then a command's own, as getopt_long() wants them. */
struct grammar {
    struct option options[OPTIONS_MAX + 1];
    const char *names[OPTIONS_MAX];
    size_t count;
    char letters[2 * OPTIONS_MAX + 2];
};

static void grammar_add(struct grammar *grammar, const struct command_option *option)
{
    size_t index = grammar->count++;
    char *end = strchr(grammar->letters, '\0');

    grammar->names[index] = option->name;
    grammar->options[index] = (struct option){
        .name = option->name,
        .has_arg = option->value != nullptr ? required_argument : no_argument,
        .val = option->letter != 0 ? option->letter : FIRST_CODE + (int)index,
    };
    if (option->letter != 0) {
        end[0] = option->letter;
        end[1] = option->value != nullptr ? ':' : '\0';
    }
}

/* `grammar->count` if no option has this code. */
static size_t grammar_find(const struct grammar *grammar, int code)
{
    size_t index = 0;

    while (index < grammar->count && grammar->options[index].val != code)
        index++;
    return index;
}

/* After getopt_long() has refused `word`. */
static bool explain_refusal(const struct grammar *grammar, const char *word, struct error *err)
{
    size_t known = grammar_find(grammar, optopt);

    if (known < grammar->count)
        return error_set(err, "--%s %s", grammar->names[known],
                         grammar->options[known].has_arg ? "needs a value" : "takes no value");
    if (optopt != 0)
        return error_set(err, "unknown option -%c", optopt);

    char *name = xstrndup(word + 2, strcspn(word + 2, "="));
    const char *closest = text_closest(name, grammar->names, grammar->count);

    error_set(err, "unknown option --%s", name);
    if (closest != nullptr)
        error_set(err, "%s; did you mean --%s?", err->text, closest);
    free(name);
    return false;
}

static bool read_options(const struct grammar *grammar, int argc, char **argv, const char **values,
                         struct error *err)
{
    int code;

    while ((code = getopt_long(argc, argv, grammar->letters, grammar->options, nullptr)) != -1) {
        size_t index = grammar_find(grammar, code);

        if (index == grammar->count)
            return explain_refusal(grammar, argv[optind - 1], err);
        /* Letting the last one win would act on other messages than the user meant. */
        if (values[index] != nullptr && optarg != nullptr)
            return error_set(err, "--%s is given twice", grammar->names[index]);
        values[index] = optarg != nullptr ? optarg : "";
    }
    return true;
}

bool invocation_parse(struct invocation *invocation, const struct command *command, int argc,
                      char **argv, struct error *err)
{
    struct grammar grammar = {.letters = ":"}; /* the colon keeps getopt_long() quiet */
    const char *values[OPTIONS_MAX] = {};

    for (size_t i = 0; i < COMMON_COUNT; i++)
        grammar_add(&grammar, &common_options[i]);
    for (size_t i = 0; i < COMMAND_OPTIONS_MAX && command->options[i].name != nullptr; i++)
        grammar_add(&grammar, &command->options[i]);
    if (!read_options(&grammar, argc, argv, values, err))
        return false;

    *invocation = (struct invocation){
        .command = command,
        .config_path =
            values[OPTION_CONFIG] != nullptr ? values[OPTION_CONFIG] : CONFIG_DEFAULT_PATH,
        .config_named = values[OPTION_CONFIG] != nullptr,
        .database = values[OPTION_DATABASE],
        .wants_help = values[OPTION_HELP] != nullptr,
        .arguments = argv + optind,
        .argument_count = (size_t)(argc - optind),
    };
    memcpy(invocation->values, values + COMMON_COUNT, sizeof invocation->values);
    if (invocation->wants_help)
        return true;
    if (invocation->argument_count < command->min_arguments)
        return error_set(err, "%s needs %s", command->name, command->arguments);
    if (invocation->argument_count > command->max_arguments)
        return error_set(err, "too many arguments: %s takes %s", command->name,
                         command->arguments != nullptr ? command->arguments : "none");
    return true;
}

const char *invocation_value(const struct invocation *invocation, const char *option)
{
    const struct command_option *options = invocation->command->options;

    for (size_t i = 0;; i++) {
        assert(i < COMMAND_OPTIONS_MAX && options[i].name != nullptr);
        if (strcmp(options[i].name, option) == 0)
            return invocation->values[i];
    }
}

bool invocation_has(const struct invocation *invocation, const char *option)
{
    return invocation_value(invocation, option) != nullptr;
}

bool command_parse_number(const char *text, int64_t lowest, int64_t highest, int64_t *number)
{
    char *end;

    errno = 0;
    *number = strtoll(text, &end, 10);
    return isdigit((unsigned char)text[0]) && *end == '\0' && errno == 0 && *number >= lowest &&
           *number <= highest;
}

[[gnu::format(printf, 1, 0)]]
static void write_note(const char *format, va_list arguments)
{
    char text[2048];

    vsnprintf(text, sizeof text, format, arguments);

    char *line = secrets_safe_line(text);

    fflush(stdout);
    fprintf(stderr, "outboxd: %s\n", line);
    free(line);
}

void command_note(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    write_note(format, arguments);
    va_end(arguments);
}

enum exit_status command_fail(enum exit_status status, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    write_note(format, arguments);
    va_end(arguments);
    return status;
}
