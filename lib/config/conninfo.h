/* conninfo.h - libpq's connection strings, read without connecting. */
#pragma once

#include "base/error.h"
#include "config/holdings.h"

/* No error quotes the string. libpq's own would, and the part at fault may be the password. */
[[nodiscard]] bool conninfo_check(const char *conninfo, struct error *err);

void conninfo_add_passwords(struct holdings *holdings, const char *conninfo);
