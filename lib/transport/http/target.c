#include "transport/http/target.h"

#include "base/alloc.h"
#include "base/secrets.h"
#include "transport/encode.h"

#include <stdlib.h>
#include <string.h>

static void authorize(struct target *target, const char *scheme, const char *credentials)
{
    target->authorization = xasprintf("%s %s", scheme, credentials);
    secrets_add(credentials);
}

static void authorize_login(struct target *target, const char *login)
{
    struct buffer encoded = {};

    encode_base64(&encoded, login, strlen(login));
    authorize(target, "Basic", encoded.data);
    buffer_free(&encoded);
}

void target_init(struct target *target, const struct endpoint_config *endpoint)
{
    const struct auth_config *auth = &endpoint->auth;
    struct error err;

    *target = (struct target){.endpoint = endpoint};
    if (!base_url_parse(&target->url, endpoint->url, &err))
        target->problem = xstrdup(err.text);

    if (auth->kind == AUTH_BEARER) {
        authorize(target, "Bearer", auth->bearer);
    } else if (auth->kind == AUTH_BASIC) {
        char *login = xasprintf("%s:%s", auth->basic.user, auth->basic.password);

        authorize_login(target, login);
        free(login);
    } else if (auth->kind == AUTH_NONE && target->url.login != nullptr) {
        authorize_login(target, target->url.login);
    }
}

void target_free(struct target *target)
{
    if (target->authorization != nullptr)
        secrets_forget(strchr(target->authorization, ' ') + 1);
    base_url_free(&target->url);
    free(target->authorization);
    free(target->problem);
}
