#include "commands/all.h"

#include "base/alloc.h"

const struct command *const commands[] = {
    &command_run,     &command_status, &command_list,   &command_show,    &command_retry,
    &command_discard, &command_pause,  &command_resume, &command_enqueue, &command_migrate,
    &command_grant,   &command_check,  &command_doctor, &command_adopt,
};

const size_t command_count = COUNT_OF(commands);
