/* Ends in the way that the first argument names. The last locale is the culprit. The others wait in a barrier,
 * or compute for ever if there is a second argument. */
#include <signal.h>
#include <stdatomic.h>
#include <unistd.h>
#include "check.h"

static int recurse(int depth) {
    volatile char frame[999];
    frame[0] = (char)depth;
    return depth < 0 ? 0 : recurse(depth + 1) + frame[0];
}

static void do_nothing(const void *payload, size_t bytes, void *result) { (void)payload, (void)bytes, (void)result; }

static void leave(const void *payload, size_t bytes, void *result) { (void)payload, (void)bytes, (void)result, _exit(0); }

int main(int argc, char **argv) {
    int here = pgas_here(), locales = pgas_locales();
    volatile long pgas_global *array = pgas_all_alloc(locales, sizeof *array);
    volatile long pgas_global *gone = pgas_all_alloc(locales, sizeof *gone);
    pgas_all_free((void pgas_global *)gone);
    long private = 0;
    volatile long pgas_global *theirs = from_locale(0, (long pgas_global *)&private);
    char pgas_global *object = from_locale(0, pgas_alloc(100));
    char pgas_global *large = from_locale(0, pgas_alloc(100000));
    char pgas_global *halves = pgas_all_alloc(locales, 12);
    pgas_mutex pgas_global *mutex = pgas_all_alloc(1, sizeof *mutex);
    if (here == last_locale()) pgas_lock(mutex);
    pid_t last_process = getpid();
    pgas_broadcast(&last_process, sizeof last_process, last_locale());
    static char buffer[200];
    volatile size_t size = 100;

    /* Neither stream is flushed here. */
    char name[32];
    snprintf(name, sizeof name, "log-%d", here);
    fprintf(fopen(name, "w"), "logged");
    printf("locale %d is process %d\n", here, getpid());
    pgas_barrier();

    if (CASE("all-fail")) {
        if (here == 0) usleep(50000), puts("usage");
        return 2;
    }
    if (CASE("hang")) {
        if (here == 0) fclose(fopen("ready", "w"));
        for (;;) pause();
    }
    if (here == last_locale()) {
        if (CASE("crash")) *(volatile int *)(uintptr_t)argc = 1;
        if (CASE("overflow")) recurse(0);
        if (CASE("keep-lock")) return 0;
        if (CASE("forall-past-the-end")) pgas_forall(i, 0, locales + 1, &array[i]) private++;
        if (CASE("abort")) abort();
        if (CASE("kill")) raise(SIGKILL);
        if (CASE("exit")) exit(7);
        if (CASE("_exit")) _exit(6);
        if (CASE("_exit-0") || CASE("_exit-with-lock") || CASE("_exit-before-call")) _exit(0);
        if (CASE("quit")) pgas_exit(5);
        if (CASE("quit-0")) pgas_exit(0);
        if (CASE("return")) return 0;
        if (CASE("other-collective")) pgas_sum(1);
        if (CASE("null")) private = *(volatile long pgas_global *)(uintptr_t)(argc > 9);
        if (CASE("freed-array")) private = gone[0];
        if (CASE("past-the-end")) array[locales] = 1;
        if (CASE("before-the-start")) private = array[-1];
        if (CASE("private")) private = *theirs;
        if (CASE("freed-object")) pgas_free(object), memcpy(buffer, object, size);
        if (CASE("past-an-object")) memcpy(large + 99950, buffer, size);
        if (CASE("double-free")) pgas_free(object), pgas_free(object);
        if (CASE("double-free-large")) pgas_free(large), pgas_free(large);
        if (CASE("free-inside")) pgas_free(object + 16);
        if (CASE("free-array-twice")) pgas_all_free((void pgas_global *)gone);
        if (CASE("cast")) private = *(volatile long *)array;
        if (CASE("straddle")) atomic_fetch_add((atomic_long pgas_global *)(halves + 12 * here - 4 - 12), 1);
    }
    if (here == 0) {
        if (CASE("keep-lock") || CASE("_exit-with-lock")) pgas_lock(mutex);
        if (CASE("_exit-in-call")) pgas_on(last_locale(), leave, NULL, 0, NULL, 0);
        if (CASE("_exit-before-call")) {
            while (kill(last_process, 0) == 0) usleep(1000);
            pgas_on(last_locale(), do_nothing, NULL, 0, NULL, 0);
        }
    }
    if (CASE("other-size")) pgas_all_alloc(100 + (here == last_locale()), 8);
    if (CASE("other-root")) pgas_broadcast(buffer, 8, here == last_locale());
    if (CASE("other-type")) here == last_locale() ? (void)pgas_sum(1.0) : (void)pgas_sum(1L);
    for (volatile int computing = argc > 2; computing;) {}
    pgas_barrier();
    puts("survived");
    return buffer[0];
}
