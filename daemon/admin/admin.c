#include "admin/admin.h"

#include "admin/access.h"
#include "admin/api.h"
#include "admin/clients.h"
#include "admin/metrics.h"
#include "admin/reply.h"
#include "base/alloc.h"
#include "embedded/web.h"

#include <event2/buffer.h>
#include <stdlib.h>
#include <string.h>

#define API_PREFIX "/api/"
#define CSS "text/css; charset=utf-8"
#define JAVASCRIPT "text/javascript; charset=utf-8"

static const struct file {
    const char *path, *content_type, *text;
} files[] = {
    {"/", "text/html; charset=utf-8", web_index_html},
    {"/icon.svg", "image/svg+xml", web_icon_svg},
    {"/layout.css", CSS, web_layout_css},
    {"/theme.css", CSS, web_theme_css},
    {"/actions.js", JAVASCRIPT, web_actions_js},
    {"/api.js", JAVASCRIPT, web_api_js},
    {"/detail.js", JAVASCRIPT, web_detail_js},
    {"/dom.js", JAVASCRIPT, web_dom_js},
    {"/findings.js", JAVASCRIPT, web_findings_js},
    {"/format.js", JAVASCRIPT, web_format_js},
    {"/main.js", JAVASCRIPT, web_main_js},
    {"/messages.js", JAVASCRIPT, web_messages_js},
    {"/overview.js", JAVASCRIPT, web_overview_js},
    {"/plot.js", JAVASCRIPT, web_plot_js},
};

struct admin {
    const struct config *config;
    bool ignores_files_database;
    struct clients *clients;
    struct api api;
    struct log_ration refusals;

    /* Scrapes that are answered together share one page. */
    struct evbuffer *metrics;
    uint64_t metrics_round;
};

static void answer_scrape(void *context, void *request, const struct tally *tally)
{
    struct admin *admin = context;

    if (admin->metrics_round != tally->round) {
        struct buffer page = {};

        metrics_write(&page, admin->api.relay, admin->config, tally);
        evbuffer_drain(admin->metrics, evbuffer_get_length(admin->metrics));
        evbuffer_add(admin->metrics, page.data, page.length);
        buffer_free(&page);
        admin->metrics_round = tally->round;
    }
    reply_share(request, METRICS_CONTENT_TYPE, admin->metrics);
}

static void serve_health(struct admin *admin, struct evhttp_request *request)
{
    struct error why;

    if (relay_is_healthy(admin->api.relay, &why))
        reply_line(request, HTTP_OK, "ok");
    else
        reply_line(request, HTTP_SERVUNAVAIL, why.text);
}

static void serve_api(struct admin *admin, struct evhttp_request *request, const char *name)
{
    if (access_is_cross_site(request)) {
        reply_line(request, STATUS_FORBIDDEN, "requests from other sites are refused");
    } else if (!access_has_token(request, admin->config->admin.token)) {
        log_rationed(&admin->refusals, LEVEL_WARNING, nullptr,
                     "dashboard: refused a request from %s without the right token",
                     access_peer(request));
        evhttp_add_header(evhttp_request_get_output_headers(request), "WWW-Authenticate", "Bearer");
        reply_line(request, STATUS_UNAUTHORIZED, "that is not this relay's admin.token");
    } else {
        api_call(&admin->api, request, name);
    }
}

static const struct file *find_file(const char *path)
{
    for (size_t i = 0; i < COUNT_OF(files); i++)
        if (strcmp(files[i].path, path) == 0)
            return &files[i];
    return nullptr;
}

static void route(void *context, struct evhttp_request *request)
{
    struct admin *admin = context;
    const char *given = evhttp_uri_get_path(evhttp_request_get_evhttp_uri(request));
    const char *path = given != nullptr ? given : "";
    const struct file *file = find_file(path);
    bool is_api = strncmp(path, API_PREFIX, strlen(API_PREFIX)) == 0;
    bool is_metrics = strcmp(path, "/metrics") == 0;

    if (file == nullptr && !is_api && !is_metrics && strcmp(path, "/healthz") != 0) {
        reply_line(request, HTTP_NOTFOUND, "not found; try /metrics, /healthz or /");
    } else if ((file != nullptr || is_api) && admin->config->admin.token == nullptr) {
        reply_line(request, HTTP_NOTFOUND, "there is no dashboard until admin.token is set");
    } else if (is_api != (evhttp_request_get_command(request) == EVHTTP_REQ_POST)) {
        evhttp_add_header(evhttp_request_get_output_headers(request), "Allow",
                          is_api ? "POST" : "GET, HEAD");
        reply_line(request, HTTP_BADMETHOD, is_api ? "use POST" : "use GET");
    } else if (is_api) {
        serve_api(admin, request, path + strlen(API_PREFIX));
    } else if (file != nullptr) {
        reply_send(request, HTTP_OK, file->content_type, file->text);
    } else if (is_metrics) {
        census_ask(admin->api.census, answer_scrape, admin, request);
    } else {
        serve_health(admin, request);
    }
}

struct admin *admin_new(struct event_base *loop, const char *database)
{
    struct admin *admin = xcalloc(1, sizeof *admin);

    admin->ignores_files_database = database != nullptr;
    admin->metrics = must(evbuffer_new());
    admin->clients = clients_new(loop, route, admin);
    admin->api.reports = reports_new(loop, database != nullptr ? database : "");
    admin->api.census = census_new(loop, admin->api.reports);
    admin->api.traffic = traffic_new(loop);
    return admin;
}

void admin_free(struct admin *admin)
{
    /* In this order, each request has its reply before its client goes. */
    reports_free(admin->api.reports);
    census_free(admin->api.census);
    clients_free(admin->clients);
    traffic_free(admin->api.traffic);
    evbuffer_free(admin->metrics);
    config_release(admin->config);
    free(admin);
}

bool admin_listen(struct admin *admin, const struct config *config, struct error *err)
{
    return clients_listen(admin->clients, &config->admin, err);
}

void admin_configure(struct admin *admin, const struct relay *relay, const struct config *config)
{
    const struct config *former = admin->config;

    admin->config = config_retain(config);
    admin->api.relay = relay;
    traffic_follow(admin->api.traffic, relay, config->admin.token != nullptr ? config : nullptr);
    if (!admin->ignores_files_database &&
        (former == nullptr || strcmp(former->database, config->database) != 0)) {
        census_forget(admin->api.census);
        reports_reconnect(admin->api.reports, config->database);
    }
    config_release(former);
}
