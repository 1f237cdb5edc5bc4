#include "help.h"

#include "base/buffer.h"
#include "commands/all.h"

static void print_option(FILE *out, const struct command_option *option)
{
    struct buffer form = {};

    if (option->letter != 0)
        buffer_printf(&form, "-%c, ", option->letter);
    else
        buffer_append_text(&form, "    ");
    buffer_printf(&form, "--%s %s", option->name, option->value != nullptr ? option->value : "");
    fprintf(out, "  %-24s %s\n", form.data, option->help);
    buffer_free(&form);
}

static void print_common_options(FILE *out)
{
    for (const struct command_option *option = common_options; option->name != nullptr; option++)
        print_option(out, option);
}

void help_overview(FILE *out)
{
    fputs("Usage: outboxd COMMAND [OPTION]...\n\n"
          "Sends the requests that PostgreSQL transactions commit to outbox.message.\n\n"
          "Commands:\n",
          out);
    for (size_t i = 0; i < command_count; i++)
        fprintf(out, "  %-9s %s\n", commands[i]->name, commands[i]->summary);
    fputs("\nOptions:\n", out);
    print_common_options(out);
    print_option(out, &(struct command_option){.name = "version", .help = "show the version"});
    fputs("\nWithout -d or a file, the PG* variables name the database.\n"
          "Exit status: 0 done, 1 failed, 2 bad usage or configuration.\n"
          "`outboxd COMMAND --help` says more.\n",
          out);
}

void help_command(FILE *out, const struct command *command)
{
    fprintf(out, "Usage: outboxd %s [OPTION]...", command->name);
    if (command->arguments != nullptr)
        fprintf(out, " %s", command->arguments);
    fprintf(out, "\n\n%s\n\nOptions:\n", command->description);
    for (size_t i = 0; i < COMMAND_OPTIONS_MAX && command->options[i].name != nullptr; i++)
        print_option(out, &command->options[i]);
    print_common_options(out);
}
