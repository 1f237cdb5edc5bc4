/*
 * command.h - what a command is, and what it is given.
 *
 * Each file in commands/ declares one, and commands/all.c lists them. Parsing and --help both work
 * from that declaration.
 */
#pragma once

#include "base/error.h"

#include <stddef.h>
#include <stdint.h>

enum exit_status { EXIT_DONE = 0, EXIT_FAILED = 1, EXIT_USAGE = 2 };

constexpr int COMMAND_OPTIONS_MAX = 12;

struct command_option {
    const char *name;  /* without the dashes */
    const char *value; /* what help calls its value; nullptr for a flag */
    const char *help;
    char letter; /* its short form, or 0 */
};

struct invocation;
struct session;

struct command {
    const char *name;
    const char *arguments; /* as help shows them; nullptr if it takes none */
    size_t min_arguments, max_arguments;
    const char *summary;
    const char *description;
    struct command_option options[COMMAND_OPTIONS_MAX]; /* besides -c, -d and -h */

    /* One of these. The second is given a session on a database that has the current schema. */
    enum exit_status (*handler)(const struct invocation *invocation);
    enum exit_status (*database_handler)(const struct invocation *invocation,
                                         struct session *session);
};

struct invocation {
    const struct command *command;
    const char *config_path; /* -c, or the default */
    bool config_named;       /* -c was given */
    const char *database;    /* -d, or nullptr */
    bool wants_help;
    char **arguments;
    size_t argument_count;
    const char *values[COMMAND_OPTIONS_MAX];
};

/* The options of every command, ending in a nullptr name. */
extern const struct command_option common_options[];

/* `argv[0]` is the command's name. Reorders `argv`, and points into it. */
[[nodiscard]] bool invocation_parse(struct invocation *invocation, const struct command *command,
                                    int argc, char **argv, struct error *err);

/* The command must declare the option. A value that was not given is nullptr. */
bool invocation_has(const struct invocation *invocation, const char *option);
const char *invocation_value(const struct invocation *invocation, const char *option);

/* Digits alone, from `lowest` to `highest`. */
[[nodiscard]] bool command_parse_number(const char *text, int64_t lowest, int64_t highest,
                                        int64_t *number);

/* Writes one redacted, printable line to standard error. */
[[gnu::format(printf, 1, 2)]]
void command_note(const char *format, ...);

/* The same, and returns `status`. */
[[gnu::format(printf, 2, 3)]]
enum exit_status command_fail(enum exit_status status, const char *format, ...);
