#include "commands/all.h"

static enum exit_status run(const struct invocation *invocation)
{
    (void)invocation;
    return command_fail(EXIT_FAILED, "the relay is not built yet");
}

const struct command command_run = {
    .name = "run",
    .summary = "run the relay",
    .description =
        "Sends messages to the endpoints in the file. It never migrates. SIGHUP reloads\n"
        "the file; SIGTERM finishes the calls in flight and exits.",
    .options = {{.name = "until-empty",
                 .help = "exit once nothing is due; 1 if any failed or is unroutable"}},
    .handler = run,
};
