#include "store/dial.h"

#include "base/alloc.h"
#include "store/connect.h"

#include <event2/event.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

struct dial {
    char *conninfo;
    char *application_name;
    dial_callback *on_done;
    void *context;

    pthread_mutex_t lock;
    struct event *done; /* nullptr once abandoned, which leaves the rest to the thread */
    bool has_ended;
    PGconn *connection;
    struct error error;
};

static void destroy(struct dial *dial)
{
    PQfinish(dial->connection);
    pthread_mutex_destroy(&dial->lock);
    free(dial->conninfo);
    free(dial->application_name);
    free(dial);
}

static void *connect_in_thread(void *argument)
{
    struct dial *dial = argument;
    PGconn *connection = connect_database(dial->conninfo, dial->application_name, &dial->error);

    pthread_mutex_lock(&dial->lock);
    bool is_abandoned = dial->done == nullptr;

    dial->connection = connection;
    dial->has_ended = true;
    if (!is_abandoned)
        event_active(dial->done, 0, 0);
    pthread_mutex_unlock(&dial->lock);
    if (is_abandoned)
        destroy(dial);
    return nullptr;
}

void dial_abandon(struct dial *dial)
{
    pthread_mutex_lock(&dial->lock);
    bool has_ended = dial->has_ended;

    event_free(dial->done);
    dial->done = nullptr;
    pthread_mutex_unlock(&dial->lock);
    if (has_ended)
        destroy(dial);
}

static void on_ended(evutil_socket_t, short, void *argument)
{
    struct dial *dial = argument;

    pthread_mutex_lock(&dial->lock);
    PGconn *connection = dial->connection;

    dial->connection = nullptr;
    pthread_mutex_unlock(&dial->lock);
    dial->on_done(dial->context, connection, &dial->error);
    dial_abandon(dial);
}

struct dial *dial_start(struct event_base *loop, const char *conninfo, const char *application_name,
                        dial_callback *on_done, void *context)
{
    struct dial *dial = xmalloc(sizeof *dial);
    pthread_t thread;

    *dial = (struct dial){
        .conninfo = xstrdup(conninfo),
        .application_name = xstrdup(application_name),
        .on_done = on_done,
        .context = context,
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .done = must(event_new(loop, -1, 0, on_ended, dial)),
    };

    int failure = pthread_create(&thread, nullptr, connect_in_thread, dial);

    if (failure == 0) {
        pthread_detach(thread);
    } else {
        error_set(&dial->error, "cannot start a thread: %s", strerror(failure));
        dial->has_ended = true;
        event_active(dial->done, 0, 0);
    }
    return dial;
}
