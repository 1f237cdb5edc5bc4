/* thread.h - starts a thread that leaves every signal to the main one. */
#pragma once

#include "base/error.h"

#include <pthread.h>

/* `name`, at most 15 characters, is what ps and top show. */
[[nodiscard]] bool thread_start(pthread_t *thread, const char *name, void *(*run)(void *),
                                void *argument);
