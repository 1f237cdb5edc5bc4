/* all.h - every command. */
#pragma once

#include "command.h"

extern const struct command command_run, command_status, command_list, command_show, command_retry,
    command_discard, command_pause, command_resume, command_enqueue, command_migrate, command_grant,
    command_check, command_doctor, command_adopt;

/* In the order that help shows them. */
extern const struct command *const commands[];
extern const size_t command_count;
