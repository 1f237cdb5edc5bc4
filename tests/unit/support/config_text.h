/* config_text.h - loading a configuration from text, by way of a temporary directory. */
#pragma once

#include "config/config.h"

/* Writes a file into the directory, which goes when the program ends. The path that comes back
 * lasts until the next call. */
const char *scratch_file(const char *name, const char *bytes, size_t length);

/* Fails the test if the text is refused. */
const struct config *config_from_text(const char *text);

/* Fails the test unless the text is refused with an error that holds `expected`. */
void assert_config_refused(const char *text, const char *expected);
