#include "transport/trust.h"

#include "base/alloc.h"

#include <openssl/err.h>
#include <openssl/ssl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>

struct trust {
    LIST_ENTRY(trust) link;
    const struct config *config;
    const char *ca; /* "" for the system's */
    X509_STORE *store;
    char *problem;
    size_t references;
};

static LIST_HEAD(, trust) loaded;

static struct trust *load(const struct config *config, const char *ca)
{
    struct trust *trust = xcalloc(1, sizeof *trust);

    trust->config = config;
    trust->ca = ca;
    trust->store = must(X509_STORE_new());
    /* As in libcurl, an intermediate or a server's own certificate may be the anchor. */
    X509_STORE_set_flags(trust->store, X509_V_FLAG_PARTIAL_CHAIN);
    if (*ca == '\0')
        X509_STORE_set_default_paths(trust->store);
    else if (X509_STORE_load_locations(trust->store, ca, nullptr) != 1)
        trust->problem = xasprintf("tls.ca: cannot read PEM certificates from %s", ca);
    ERR_clear_error(); /* or libpq, on this thread, would report them as its own */
    LIST_INSERT_HEAD(&loaded, trust, link);
    return trust;
}

struct trust *trust_acquire(const struct config *config, const char *ca)
{
    struct trust *trust = nullptr;

    if (ca == nullptr)
        ca = "";
    LIST_FOREACH (trust, &loaded, link)
        if (trust->config == config && strcmp(trust->ca, ca) == 0)
            break;
    if (trust == nullptr)
        trust = load(config, ca);
    trust->references++;
    return trust;
}

void trust_release(struct trust *trust)
{
    if (trust == nullptr || --trust->references > 0)
        return;
    LIST_REMOVE(trust, link);
    X509_STORE_free(trust->store);
    free(trust->problem);
    free(trust);
}

const char *trust_problem(const struct trust *trust)
{
    return trust != nullptr ? trust->problem : nullptr;
}

static CURLcode on_tls_context(CURL *, void *context, void *store)
{
    /* Not the context's main store: libcurl writes to that, and some builds add the system's. */
    SSL_CTX_set1_verify_cert_store((SSL_CTX *)context, store);
    return CURLE_OK;
}

void trust_apply(struct trust *trust, CURL *easy)
{
    curl_easy_setopt(easy, CURLOPT_CAINFO, nullptr);
    curl_easy_setopt(easy, CURLOPT_CAPATH, nullptr);
    curl_easy_setopt(easy, CURLOPT_PROXY_CAINFO, nullptr);
    curl_easy_setopt(easy, CURLOPT_PROXY_CAPATH, nullptr);
    curl_easy_setopt(easy, CURLOPT_CA_CACHE_TIMEOUT, 0L);
    curl_easy_setopt(easy, CURLOPT_SSL_CTX_FUNCTION, on_tls_context);
    curl_easy_setopt(easy, CURLOPT_SSL_CTX_DATA, trust->store);
}
