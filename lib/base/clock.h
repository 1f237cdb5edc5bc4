/*
 * clock.h - time, in microseconds.
 *
 * Decisions use clock_now(), which only measures intervals. The date comes from the database, so
 * that a relay whose own clock is wrong still signs and schedules correctly. Thread-safe.
 */
#pragma once

#include <stdint.h>
#include <sys/time.h>

typedef int64_t usec;

constexpr usec MILLISECOND = 1000;
constexpr usec SECOND = 1000 * MILLISECOND;
constexpr usec MINUTE = 60 * SECOND;
constexpr usec HOUR = 60 * MINUTE;
constexpr usec DAY = 24 * HOUR;
/* Later than any time, yet safe to add a time to. */
constexpr usec NEVER = INT64_MAX / 4;

/* Monotonic, and counts a suspended machine's sleep: leases run out during that too. */
usec clock_now(void);

/* Since 1970, by the database's clock; by this machine's until clock_set_date() is called. */
usec clock_date(void);
void clock_set_date(usec date);

/* A negative duration becomes zero. */
struct timeval clock_timeval(usec duration);
