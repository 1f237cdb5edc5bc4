/* chores.h - the relay's slow, periodic jobs: pruning, the id horizon, and --until-empty. */
#pragma once

#include "relay/state.h"

struct chores *chores_new(struct relay *relay);
void chores_free(struct chores *chores);

/* Ordered messages are flowing, so `id_horizon` should advance. See outbox.sample_enqueuers. */
void chores_want_horizon(struct chores *chores);
