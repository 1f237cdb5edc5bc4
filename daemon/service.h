/* service.h - runs a relay as a daemon: the event loop, signals, and systemd's notifications. */
#pragma once

#include "command.h"

/* Returns once the relay has stopped. */
enum exit_status service_run(const struct invocation *invocation, bool until_empty);
