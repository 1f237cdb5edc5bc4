#include "transport/http/base_url.h"

#include "base/alloc.h"
#include "transport/encode.h"

#include <ctype.h>
#include <curl/curl.h>
#include <stdlib.h>
#include <string.h>

/* Escapes what cannot stand in a path or a query, and leaves existing escapes alone. */
static void append_escaped(struct buffer *out, const char *text, size_t length)
{
    static const char ALLOWED[] = "!$&'()*+,;=:@/?[]";
    const char *end = text + length;

    for (const char *percent; (percent = memchr(text, '%', (size_t)(end - text))) != nullptr;) {
        bool is_escape = end - percent > 2 && isxdigit((unsigned char)percent[1]) &&
                         isxdigit((unsigned char)percent[2]);

        encode_percent(out, text, (size_t)(percent - text), ALLOWED);
        buffer_append_text(out, is_escape ? "%" : "%25");
        text = percent + 1;
    }
    encode_percent(out, text, (size_t)(end - text), ALLOWED);
}

/* "" if the URL has no such part. */
static char *get_part(CURLU *parsed, CURLUPart part, unsigned flags)
{
    char *found = nullptr;
    char *copy = xstrdup(curl_url_get(parsed, part, &found, flags) == CURLUE_OK ? found : "");

    curl_free(found);
    return copy;
}

static char *take_escaped_part(CURLU *parsed, CURLUPart part)
{
    struct buffer escaped = {};
    char *text = get_part(parsed, part, 0);

    append_escaped(&escaped, text, strlen(text));
    free(text);
    curl_url_set(parsed, part, nullptr, 0);
    return buffer_take(&escaped);
}

static char *take_login(CURLU *parsed)
{
    char *user = get_part(parsed, CURLUPART_USER, CURLU_URLDECODE);
    char *password = get_part(parsed, CURLUPART_PASSWORD, CURLU_URLDECODE);
    char *login = *user != '\0' || *password != '\0' ? xasprintf("%s:%s", user, password) : nullptr;

    free(user);
    free(password);
    curl_url_set(parsed, CURLUPART_USER, nullptr, 0);
    curl_url_set(parsed, CURLUPART_PASSWORD, nullptr, 0);
    return login;
}

bool base_url_parse(struct base_url *url, const char *text, struct error *err)
{
    CURLU *parsed = must(curl_url());
    CURLUcode result = curl_url_set(parsed, CURLUPART_URL, text, 0);

    *url = (struct base_url){};
    if (result != CURLUE_OK) {
        curl_url_cleanup(parsed);
        return error_set(err, "the URL cannot be used: %s", curl_url_strerror(result));
    }
    char *host = get_part(parsed, CURLUPART_HOST, 0);
    char *port = get_part(parsed, CURLUPART_PORT, CURLU_NO_DEFAULT_PORT);
    url->host = xasprintf("%s%s%s", host, *port != '\0' ? ":" : "", port);
    free(host);
    free(port);

    url->login = take_login(parsed);
    url->path = take_escaped_part(parsed, CURLUPART_PATH);
    url->query = take_escaped_part(parsed, CURLUPART_QUERY);
    curl_url_set(parsed, CURLUPART_FRAGMENT, nullptr, 0);
    url->origin = get_part(parsed, CURLUPART_URL, 0);
    *strrchr(url->origin, '/') = '\0'; /* what is left of the path */
    url->tls = strncmp(url->origin, "https:", strlen("https:")) == 0;
    curl_url_cleanup(parsed);
    return true;
}

void base_url_free(struct base_url *url)
{
    free(url->origin);
    free(url->host);
    free(url->path);
    free(url->query);
    free(url->login);
}

/* Servers differ: some decode "%2e" and "%2f" before they resolve "..", some take "\" for "/", and
 * some drop what follows ";" or NUL in a segment. */
static bool climbs(const char *path, size_t length)
{
    struct buffer decoded = {};
    bool found = false;

    decode_percent(&decoded, path, length);
    for (size_t i = 0; i + 1 < decoded.length && !found; i++) {
        const char *at = decoded.data + i;

        found = at[0] == '.' && at[1] == '.' && (i == 0 || at[-1] == '/' || at[-1] == '\\') &&
                strchr("/\\;", at[2]) != nullptr;
    }
    buffer_free(&decoded);
    return found;
}

bool base_url_join(const struct base_url *base, const char *addition, struct buffer *path,
                   struct buffer *query, struct error *err)
{
    size_t path_length = strcspn(addition, "?");
    const char *added_query = addition + path_length + (addition[path_length] == '?');

    if (climbs(addition, path_length))
        return error_set(err,
                         "the path has a \"..\" segment, which could leave the endpoint's URL");

    buffer_truncate(path, 0);
    buffer_append_text(path, base->path);
    if (path_length > 0) {
        size_t slash = addition[0] == '/';

        if (path->data[path->length - 1] != '/')
            buffer_append_text(path, "/");
        append_escaped(path, addition + slash, path_length - slash);
    }

    buffer_truncate(query, 0);
    buffer_append_text(query, base->query);
    if (query->length > 0 && *added_query != '\0')
        buffer_append_text(query, "&");
    append_escaped(query, added_query, strlen(added_query));
    return true;
}
