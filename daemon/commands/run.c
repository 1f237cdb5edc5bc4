#include "commands/all.h"
#include "service.h"

static enum exit_status run(const struct invocation *invocation)
{
    return service_run(invocation, invocation_has(invocation, "until-empty"));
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
