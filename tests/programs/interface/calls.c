// OUTPUT: ok
// FLAGS: -O2 -pthread
#include <pthread.h>
#include "inputs/test.h"

static uint64_t total, calls;
static pthread_t program;
static pgas_global pgas_mutex mutex;
static pgas_global long guarded;

static void add(const void *payload, size_t bytes, void *result) {
    assert(bytes == 8 && !result && !pthread_equal(pthread_self(), program));
    total += *(const uint64_t *)payload;
}

static void count(const void *payload, size_t bytes, void *result) {
    assert((uintptr_t)payload % (bytes && bytes % 16 == 0 ? 16 : 8) == 0);
    for (size_t k = 0; k < bytes; k++) assert(((const unsigned char *)payload)[k] == (unsigned char)k);
    calls++;
    if (result) *(uint64_t *)result = calls;
}

static void increment(const void *payload, size_t bytes, void *result) { ++**(long pgas_global *const *)payload; }

static void reverse(const void *payload, size_t bytes, void *result) {
    for (size_t k = 0; k < bytes; k++) ((char *)result)[k] += ((const char *)payload)[bytes - 1 - k] + HERE;
}

/* Each call makes two more, down to a depth. */
static void branch(const void *payload, size_t bytes, void *result) {
    int depth = *(const int *)payload - 1;
    calls++;
    for (int k = 1; depth > 0 && k <= 2; k++) pgas_on_async((HERE + k) % LOCALES, branch, &depth, sizeof depth);
}

/* Waits for a call that comes back to this locale. */
static void triangle(const void *payload, size_t bytes, void *result) {
    int n = *(const int *)payload, less = n - 1;
    if (n > 0) pgas_on(NEXT, triangle, &less, sizeof less, result, sizeof n);
    *(int *)result += n;
}

static void take_lock(const void *payload, size_t bytes, void *result) {
    pgas_lock(&mutex);
    guarded++;
    pgas_unlock(&mutex);
}

static void *add_many(void *how_many) {
    for (uint64_t k = 1; k <= (uintptr_t)how_many; k++) pgas_on_async(mix(k) % LOCALES, add, &k, sizeof k);
    return NULL;
}

static uint64_t all(uint64_t *counter) {
    pgas_barrier();
    uint64_t mine = *counter;
    *counter = 0;
    return pgas_sum(mine);
}

static void say_ok(const void *payload, size_t bytes, void *result) { puts("ok"); }

int main(void) {
    program = pthread_self();
    pgas_barrier();
    uint64_t n = 1000000;
    size_t before = pgas_messages();
    add_many((void *)n);
    assert(all(&total) == LOCALES * n * (n + 1) / 2 && pgas_messages() - before < n / 5000);

    /* Barriers send what other threads are still gathering, and what they left. */
    pthread_t threads[2];
    for (int t = 0; t < 2; t++) pthread_create(&threads[t], NULL, add_many, (void *)(n / 10));
    for (int k = 0; k < 10; k++) pgas_barrier();
    for (int t = 0; t < 2; t++) pthread_join(threads[t], NULL);
    assert(all(&total) == LOCALES * (n / 10) * (n / 10 + 1));

    /* Payloads that start with a wide pointer are read ahead, and each must still run once. */
    long pgas_global *cells = pgas_all_alloc(10000, sizeof *cells);
    for (long pgas_global *cell = cells; cell < cells + 10000; cell++)
        pgas_on_async(pgas_locale_of(cell), increment, &cell, sizeof cell);
    pgas_barrier();
    pgas_forall(i, 0, 10000, &cells[i]) assert(cells[i] == LOCALES);

    size_t most = 3 << 20;
    unsigned char *bytes = malloc(most), *back = malloc(most);
    for (size_t k = 0; k < most; k++) bytes[k] = k;
    for (int k = 0; k < 5000; k++) pgas_on_async(NEXT, count, bytes, k % 500 ? k / 3 % 50 : 60000 + k);
    pgas_on_wait();
    uint64_t seen;
    pgas_on(NEXT, count, NULL, 0, &seen, sizeof seen);
    assert(seen == 5001 && all(&calls) == 5001u * LOCALES);

    for (size_t size = 0; size <= most; size = 9 * size + 5) {
        pgas_on(NEXT, reverse, bytes, size, back, size);
        for (size_t k = 0; k < size; k++) assert(back[k] == (unsigned char)(size - 1 - k + NEXT));
    }

    int depth = 14, sum;
    pgas_on_async(NEXT, branch, &depth, sizeof depth);
    pgas_on(NEXT, branch, &depth, sizeof depth, NULL, 0);
    assert(all(&calls) == 2u * LOCALES * ((1 << depth) - 1));
    pgas_on(HERE, triangle, &depth, sizeof depth, &sum, sizeof sum);
    assert(sum == depth * (depth + 1) / 2);

    /* A call that waits for a lock does not hold up the next. */
    pgas_lock(&mutex);
    pgas_on_async(NEXT, take_lock, NULL, 0);
    pgas_on(NEXT, reverse, NULL, 0, NULL, 0);
    pgas_unlock(&mutex);
    pgas_barrier_begin();
    pgas_barrier_end();
    assert(guarded == LOCALES);

    /* The end of the job waits for calls too. */
    if (HERE == 0) pgas_on_async(NEXT, say_ok, NULL, 0);
}
