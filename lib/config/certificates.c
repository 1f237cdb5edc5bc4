#include "config/certificates.h"

#include "base/alloc.h"

#include <openssl/err.h>
#include <openssl/ssl.h>

static const char *fault(struct error *err, const char *setting, const char *path,
                         const char *problem)
{
    error_set(err, "%s: %s %s", setting, path, problem);
    return setting;
}

/* By the same calls as libcurl's, so that what passes here works there. */
static const char *load(SSL_CTX *context, const struct tls_config *tls, struct error *err)
{
    const char *key = tls->key != nullptr ? tls->key : tls->cert;
    const char *key_setting = tls->key != nullptr ? "tls.key" : "tls.cert";

    if (tls->ca != nullptr && SSL_CTX_load_verify_locations(context, tls->ca, nullptr) != 1)
        return fault(err, "tls.ca", tls->ca, "is not a file of PEM certificates");
    if (tls->cert == nullptr)
        return nullptr;
    if (SSL_CTX_use_PrivateKey_file(context, key, SSL_FILETYPE_PEM) != 1)
        return fault(err, key_setting, key,
                     "holds no PEM private key without a password; name one in tls.key");
    if (SSL_CTX_use_certificate_chain_file(context, tls->cert) != 1)
        return fault(err, "tls.cert", tls->cert, "holds no PEM certificate that OpenSSL accepts");
    if (SSL_CTX_check_private_key(context) != 1)
        return fault(err, key_setting, key, "holds the key of another certificate");
    return nullptr;
}

const char *certificates_check(const struct tls_config *tls, struct error *err)
{
    static char no_password[] = ""; /* or OpenSSL would ask the terminal */
    SSL_CTX *context = must(SSL_CTX_new(TLS_client_method()));

    SSL_CTX_set_default_passwd_cb_userdata(context, no_password);

    const char *setting = load(context, tls, err);

    SSL_CTX_free(context);
    ERR_clear_error(); /* or libpq, on this thread, would report them as its own */
    return setting;
}
