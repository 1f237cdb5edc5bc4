#include "transport/easy.h"

#include "base/alloc.h"
#include "transport/reply.h"

#include <string.h>
#include <sys/param.h>
#include <unistd.h>

/* Long enough for the resolver to give up on one name server, after 5 s, and ask the next. */
constexpr usec CONNECT_TIMEOUT = 10 * SECOND;

static bool environment_names_proxy(void)
{
    for (char **variable = environ; *variable != nullptr; variable++)
        if (strcasestr(*variable, "_proxy=") != nullptr)
            return true;
    return false;
}

CURL *easy_new(const struct route *route, const char *protocols, char *error)
{
    CURL *easy = must(curl_easy_init());
    const struct tls_config *tls = &route->endpoint->tls;

    curl_easy_setopt(easy, CURLOPT_PROTOCOLS_STR, protocols);
    curl_easy_setopt(easy, CURLOPT_ERRORBUFFER, error);
    curl_easy_setopt(easy, CURLOPT_NOSIGNAL, 1L);
    /* Without this, giving up on a stalled name lookup blocks the thread until the lookup ends. */
    curl_easy_setopt(easy, CURLOPT_QUICK_EXIT, 1L);
    curl_easy_setopt(easy, CURLOPT_CONNECTTIMEOUT_MS, (long)(CONNECT_TIMEOUT / MILLISECOND));
    curl_easy_setopt(easy, CURLOPT_TCP_KEEPALIVE, 1L);
    curl_easy_setopt(easy, CURLOPT_SSLVERSION, (long)CURL_SSLVERSION_TLSv1_2);
    curl_easy_setopt(easy, CURLOPT_SSLCERT, tls->cert);
    curl_easy_setopt(easy, CURLOPT_SSLKEY, tls->key);
    /* OpenSSL would otherwise ask the terminal for the password of an encrypted key. */
    curl_easy_setopt(easy, CURLOPT_KEYPASSWD, "");
    if (!environment_names_proxy()) /* or libcurl searches it several times for each request */
        curl_easy_setopt(easy, CURLOPT_NOPROXY, "*");
    if (route->trust != nullptr)
        trust_apply(route->trust, easy);
    return easy;
}

void easy_set_timeout(CURL *easy, usec timeout)
{
    /* Zero would mean no limit. */
    curl_easy_setopt(easy, CURLOPT_TIMEOUT_MS, (long)MAX(howmany(timeout, MILLISECOND), 1));
}

bool easy_is_multiplexed(CURL *easy)
{
    long version = 0;

    curl_easy_getinfo(easy, CURLINFO_HTTP_VERSION, &version);
    return version >= CURL_HTTP_VERSION_2_0;
}

void easy_explain_failure(CURLcode result, const char *error, bool sent, struct reply *reply)
{
    /* A few of libcurl's messages quote a URL, such as a proxy's with its password. */
    bool quotes_url = strstr(error, "://") != nullptr || strchr(error, '@') != nullptr;
    const char *why = *error == '\0' || quotes_url ? curl_easy_strerror(result) : error;

    if (!sent && (result == CURLE_SSL_CERTPROBLEM || result == CURLE_LOGIN_DENIED ||
                  result == CURLE_USE_SSL_FAILED))
        reply_withhold(reply, SIGN_NOT_READY, why);
    else
        reply_unanswered(reply, sent, why);
}
