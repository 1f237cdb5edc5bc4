/* all.h - every command. */
#pragma once

#include "command.h"

extern const struct command command_run, command_migrate, command_check;

/* In the order that help shows them. */
extern const struct command *const commands[];
extern const size_t command_count;
