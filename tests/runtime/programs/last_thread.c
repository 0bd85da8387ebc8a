/* main leaves by pthread_exit, and another thread finishes the work. It keeps a lock that nobody wants. */
#include <pthread.h>
#include <unistd.h>
#include "check.h"

static pthread_t first;
static int finished;

static void *work(void *unused) {
    CHECK(pthread_join(first, NULL) == 0);
    usleep(100000);
    pgas_lock((pgas_mutex pgas_global *)pgas_alloc(sizeof(pgas_mutex)));
    finished = pgas_sum(1) == pgas_locales();
    return unused;
}

static void report(void) { puts(finished ? "ok" : "too early"); }

int main(void) {
    pthread_t second;
    first = pthread_self();
    atexit(report);
    CHECK(pthread_create(&second, NULL, work, NULL) == 0);
    pthread_exit(NULL);
}
