/* help.h - the text of --help, made from the commands' declarations. */
#pragma once

#include "command.h"

#include <stdio.h>

void help_overview(FILE *out);
void help_command(FILE *out, const struct command *command);
