#include "service.h"

#include "admin/admin.h"
#include "base/alloc.h"
#include "progress.h"
#include "relay/relay.h"

#include <event2/event.h>
#include <event2/thread.h>
#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <systemd/sd-daemon.h>
#include <time.h>
#include <unistd.h>

constexpr usec TICK = SECOND;
constexpr usec PROGRESS_TICK = 100 * MILLISECOND;

static const int handled_signals[] = {SIGHUP, SIGTERM, SIGINT};

struct service {
    const struct invocation *invocation;
    const struct config *config;
    struct event_base *loop;
    struct event *signals[COUNT_OF(handled_signals)];
    struct event *tick;
    struct relay *relay;
    struct admin *admin;
    bool is_stopping;
    enum relay_exit exit;

    bool shows_progress;
    struct progress progress;
};

static void reload(struct service *service)
{
    struct timespec now;
    struct error err;

    clock_gettime(CLOCK_MONOTONIC, &now);
    sd_notifyf(0, "RELOADING=1\nMONOTONIC_USEC=%" PRId64, now.tv_sec * SECOND + now.tv_nsec / 1000);

    const struct config *config = config_load(service->invocation->config_path, &err);

    if (config != nullptr && admin_listen(service->admin, config, &err)) {
        log_configure(config->log_format, config->log_level);
        relay_reload(service->relay, config);
        admin_configure(service->admin, service->relay, config);
        config_release(service->config);
        service->config = config;
        log_event(LEVEL_INFO, nullptr, "reloaded %s", service->invocation->config_path);
        sd_notify(0, "STATUS=");
    } else {
        log_event(LEVEL_ERROR, nullptr, "not reloaded, so the old settings stay: %s", err.text);
        sd_notify(0, "STATUS=The last reload was refused; the log says why");
        config_release(config);
    }
    sd_notify(0, "READY=1");
}

static void on_signal(evutil_socket_t number, short, void *argument)
{
    struct service *service = argument;

    if (number == SIGHUP) {
        if (!service->is_stopping)
            reload(service);
    } else if (!service->is_stopping) {
        log_event(LEVEL_INFO, nullptr, "stopping once the calls in flight have finished");
        sd_notify(0, "STOPPING=1");
        service->is_stopping = true;
        relay_stop(service->relay);
    } else if (number == SIGINT) {
        log_event(LEVEL_WARNING, nullptr,
                  "interrupted again; calls in flight count as possibly sent");
        _exit(EXIT_FAILED);
    }
}

static void show_progress(struct service *service)
{
    uint64_t done = 0;

    for (size_t i = 0; i < service->config->endpoint_count; i++) {
        const struct stats *stats = relay_stats(service->relay, service->config->endpoints[i].name);

        done += stats->attempts[ATTEMPT_DELIVERED] + stats->attempts[ATTEMPT_DEAD];
    }

    uint64_t total = relay_backlog_at_start(service->relay);

    progress_update(&service->progress, done, total > 0 ? MAX(total, done) : 0);
}

/* The watchdog is fed only while the relay turns. A database that is away does not count against
 * it, since a restart would lose the outcomes that it holds. */
static void on_tick(evutil_socket_t, short, void *argument)
{
    struct service *service = argument;

    if (service->shows_progress)
        show_progress(service);
    if (!relay_is_turning(service->relay))
        return;
    sd_notify(0, "WATCHDOG=1");
    if (service->is_stopping)
        sd_notifyf(0, "EXTEND_TIMEOUT_USEC=%" PRId64, 30 * TICK);
}

static void start_ticking(struct service *service)
{
    uint64_t watchdog = 0;
    usec period = service->shows_progress ? PROGRESS_TICK : TICK;

    if (sd_watchdog_enabled(0, &watchdog) > 0)
        period = MIN(period, (usec)watchdog / 3);

    struct timeval wait = clock_timeval(period);

    service->tick = must(event_new(service->loop, -1, EV_PERSIST, on_tick, service));
    event_add(service->tick, &wait);
}

static void log_deliveries(const struct service *service)
{
    uint64_t delivered = 0;

    for (size_t i = 0; i < service->config->endpoint_count; i++)
        delivered += relay_stats(service->relay, service->config->endpoints[i].name)->delivered;
    log_event(LEVEL_INFO, nullptr, "delivered %" PRIu64 " message%s", delivered,
              delivered == 1 ? "" : "s");
}

static void on_relay_exit(void *context, enum relay_exit how)
{
    struct service *service = context;

    service->exit = how;
    event_base_loopbreak(service->loop);
}

static struct event_base *new_loop(void)
{
    struct event_config *options = must(event_config_new());

    evthread_use_pthreads();
    /* The default clock ticks every 4 ms, and a cached time would make timers early. */
    event_config_set_flag(options, EVENT_BASE_FLAG_PRECISE_TIMER | EVENT_BASE_FLAG_NO_CACHE_TIME);

    struct event_base *loop = must(event_base_new_with_config(options));

    event_config_free(options);
    return loop;
}

static void prepare_process(void)
{
    struct rlimit descriptors;

    signal(SIGPIPE, SIG_IGN);
    if (getrlimit(RLIMIT_NOFILE, &descriptors) == 0) {
        descriptors.rlim_cur = descriptors.rlim_max;
        setrlimit(RLIMIT_NOFILE, &descriptors);
    }
}

static enum exit_status serve(struct service *service, bool until_empty)
{
    const struct relay_options options = {
        .database = service->invocation->database,
        .until_empty = until_empty,
        .counts_backlog = service->shows_progress,
        .on_exit = on_relay_exit,
        .context = service,
    };
    struct error err;

    service->admin = admin_new(service->loop, options.database);
    if (!admin_listen(service->admin, service->config, &err)) {
        admin_free(service->admin);
        return command_fail(EXIT_FAILED, "%s", err.text);
    }
    service->relay = relay_new(service->loop, service->config, &options);
    admin_configure(service->admin, service->relay, service->config);
    start_ticking(service);
    log_event(LEVEL_INFO, nullptr, "outboxd %s started, with %zu endpoint%s", OUTBOXD_VERSION,
              service->config->endpoint_count, service->config->endpoint_count == 1 ? "" : "s");
    /* Ready even without the database: a unit that failed to start would not wait for it. */
    sd_notify(0, "READY=1");
    event_base_dispatch(service->loop);
    progress_clear(&service->progress);
    if (until_empty)
        log_deliveries(service);
    event_free(service->tick);
    admin_free(service->admin);
    relay_free(service->relay);
    return service->exit == RELAY_DONE ? EXIT_DONE : EXIT_FAILED;
}

enum exit_status service_run(const struct invocation *invocation, bool until_empty)
{
    struct error err;
    struct service service = {
        .invocation = invocation,
        .config = config_load(invocation->config_path, &err),
        .shows_progress = until_empty && progress_is_visible(),
        .progress = {.label = "sending"},
    };

    if (service.config == nullptr)
        return command_fail(EXIT_USAGE, "%s", err.text);
    log_configure(service.config->log_format, service.config->log_level);
    prepare_process();
    service.loop = new_loop();
    for (size_t i = 0; i < COUNT_OF(handled_signals); i++) {
        service.signals[i] =
            must(evsignal_new(service.loop, handled_signals[i], on_signal, &service));
        event_add(service.signals[i], nullptr);
    }

    enum exit_status status = serve(&service, until_empty);

    for (size_t i = 0; i < COUNT_OF(handled_signals); i++)
        event_free(service.signals[i]);
    event_base_free(service.loop);
    config_release(service.config);
    return status;
}
