#include "commands/all.h"

#include "base/alloc.h"

const struct command *const commands[] = {&command_run, &command_migrate, &command_check};

const size_t command_count = COUNT_OF(commands);
