#include "relay/pacer.h"

#include <math.h>

constexpr usec CATCH_UP = 2 * MILLISECOND;

static double interval(double rate)
{
    return rate > 0 ? (double)SECOND / rate : 0;
}

usec pacer_next_turn(const struct pacer *pacer, double rate)
{
    return (usec)ceil(pacer->last_turn + interval(rate));
}

void pacer_take_turn(struct pacer *pacer, double rate, usec now)
{
    pacer->last_turn = fmax(pacer->last_turn + interval(rate), (double)(now - CATCH_UP));
}
