#include "config/conninfo.h"

#include "config/credentials.h"
#include "config/url.h"

#include <libpq-fe.h>
#include <string.h>

/* libpq would take a part of such a password for the host or the port. */
static bool has_unescaped_login(struct url url)
{
    if (url.user.start != nullptr)
        return strchr(url.user.start, '@') != url.host.start - 1;
    return url.port.start != nullptr && memchr(url.path.start, '@', url.path.length) != nullptr;
}

bool conninfo_check(const char *conninfo, struct error *err)
{
    if (strchr(conninfo, '=') == nullptr && strstr(conninfo, "://") == nullptr)
        return true; /* a bare database name */
    if (has_unescaped_login(url_split(conninfo)))
        return error_set(err, "in a user name or password, write @ as %%40 and / as %%2F");

    PQconninfoOption *options = PQconninfoParse(conninfo, nullptr);
    bool parsed = options != nullptr;

    PQconninfoFree(options);
    return parsed ||
           error_set(err, "not a connection string; expected postgresql://user:password@host/name "
                          "(percent-encoded) or host=... dbname=...");
}

void conninfo_add_passwords(struct holdings *holdings, const char *conninfo)
{
    PQconninfoOption *options = PQconninfoParse(conninfo, nullptr);

    /* A star tells a dialog to hide the field. */
    for (PQconninfoOption *option = options; option != nullptr && option->keyword != nullptr;
         option++)
        if (option->val != nullptr && option->dispchar[0] == '*')
            credentials_kept_here(holdings, option->val);
    PQconninfoFree(options);
}
