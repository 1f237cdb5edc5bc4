#include "commands/all.h"
#include "config/config.h"

#include <stdio.h>

static enum exit_status check(const struct invocation *invocation)
{
    struct error err;
    const struct config *config = config_load(invocation->config_path, &err);

    if (config == nullptr)
        return command_fail(EXIT_USAGE, "%s", err.text);
    printf("%s is valid: %zu endpoint%s\n", invocation->config_path, config->endpoint_count,
           config->endpoint_count == 1 ? "" : "s");
    config_release(config);
    return EXIT_DONE;
}

const struct command command_check = {
    .name = "check",
    .summary = "check the configuration file",
    .description =
        "Reads the file as `run` would, with its variables and secrets, and connects to\n"
        "nothing. `doctor` checks the database too.",
    .handler = check,
};
