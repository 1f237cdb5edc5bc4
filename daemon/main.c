/* main.c - finds the command, parses its options and runs it. */
#include "base/alloc.h"
#include "base/text.h"
#include "commands/all.h"
#include "database.h"
#include "help.h"
#include "store/schema.h"

#include <stdlib.h>
#include <string.h>

static bool is_one_of(const char *word, const char *first, const char *second)
{
    return strcmp(word, first) == 0 || strcmp(word, second) == 0;
}

static enum exit_status refuse_command(const char *word)
{
    const char **names = xcalloc(command_count, sizeof *names);

    for (size_t i = 0; i < command_count; i++)
        names[i] = commands[i]->name;

    const char *closest = text_closest(word, names, command_count);

    free(names);
    if (closest != nullptr)
        return command_fail(EXIT_USAGE, "unknown command \"%s\"; did you mean \"%s\"?", word,
                            closest);
    if (word[0] == '-')
        return command_fail(EXIT_USAGE, "name a command first; see `outboxd --help`");
    return command_fail(EXIT_USAGE, "unknown command \"%s\"; see `outboxd --help`", word);
}

static const struct command *find_command(const char *name)
{
    for (size_t i = 0; i < command_count; i++)
        if (strcmp(commands[i]->name, name) == 0)
            return commands[i];
    return nullptr;
}

static enum exit_status show_help(const char *name)
{
    if (name == nullptr) {
        help_overview(stdout);
        return EXIT_DONE;
    }

    const struct command *command = find_command(name);

    if (command == nullptr)
        return refuse_command(name);
    help_command(stdout, command);
    return EXIT_DONE;
}

/* So that `outboxd -c FILE status` means `outboxd status -c FILE`. */
static void move_command_first(int argc, char **argv)
{
    int at = 0;

    while (at < argc && argv[at][0] == '-') {
        bool value_follows =
            is_one_of(argv[at], "-c", "--config") || is_one_of(argv[at], "-d", "--database");

        at += value_follows ? 2 : 1;
    }
    if (at < argc) {
        char *name = argv[at];

        memmove(argv + 1, argv, (size_t)at * sizeof *argv);
        argv[0] = name;
    }
}

/* `argv` lacks the program's name. */
static enum exit_status dispatch(int argc, char **argv)
{
    struct invocation invocation;
    struct error err;

    if (argc <= 0) {
        help_overview(stderr);
        return EXIT_USAGE;
    }
    if (is_one_of(argv[0], "--version", "-V")) {
        printf("outboxd %s (schema version %d)\n", OUTBOXD_VERSION, SCHEMA_VERSION);
        return EXIT_DONE;
    }
    if (is_one_of(argv[0], "--help", "-h") || strcmp(argv[0], "help") == 0)
        return show_help(argv[1]);
    move_command_first(argc, argv);

    const struct command *command = find_command(argv[0]);

    if (command == nullptr)
        return refuse_command(argv[0]);
    if (!invocation_parse(&invocation, command, argc, argv, &err))
        return command_fail(EXIT_USAGE, "%s (see `outboxd %s --help`)", err.text, command->name);
    if (invocation.wants_help)
        return show_help(command->name);
    return command->handler != nullptr ? command->handler(&invocation) : database_run(&invocation);
}

int main(int argc, char **argv)
{
    enum exit_status status = dispatch(argc - 1, argv + 1);

    /* Half a migration script on a full disk must not pass for a whole one. */
    if (fflush(stdout) != 0 || ferror(stdout))
        status = command_fail(EXIT_FAILED, "cannot write to standard output");
    return (int)status;
}
