/* Threads of each locale read, write, allocate and free through wide pointers at once. */
#include <pthread.h>
#include <stdatomic.h>
#include "check.h"

enum { THREADS = 3, EACH = 100 };

static long pgas_global (*cells)[THREADS][EACH];
static long pgas_global *pgas_global (*objects)[THREADS][EACH];
static atomic_long pgas_global *count;

static void *work(void *argument) {
    long thread = (long)argument;
    for (int i = 0; i < EACH; i++) {
        cells[next_locale()][thread][i] = thread + i;
        long pgas_global *object = pgas_alloc(8 + i * 100);
        *object = thread - i;
        objects[next_locale()][thread][i] = object;
        ++*count;
    }
    return NULL;
}

static void *take_part(void *unused) {
    pgas_barrier();
    return unused;
}

int main(void) {
    cells = pgas_all_alloc(pgas_locales(), sizeof *cells);
    objects = pgas_all_alloc(pgas_locales(), sizeof *objects);
    count = pgas_all_alloc(1, sizeof *count);
    pthread_t threads[THREADS];
    for (long thread = 0; thread < THREADS; thread++) pthread_create(&threads[thread], NULL, work, (void *)thread);
    for (long thread = 0; thread < THREADS; thread++) pthread_join(threads[thread], NULL);
    pthread_create(&threads[0], NULL, take_part, NULL);
    pthread_join(threads[0], NULL);

    long wrong = 0;
#pragma omp parallel for num_threads(THREADS) reduction(+ : wrong)
    for (int i = 0; i < EACH; i++)
        for (int thread = 0; thread < THREADS; thread++) {
            long pgas_global *object = objects[pgas_here()][thread][i];
            wrong += cells[next_locale()][thread][i] != thread + i || *object != thread - i;
            pgas_free(object);
        }
    CHECK(wrong == 0 && *count == pgas_locales() * THREADS * EACH);
    puts("ok");
}
