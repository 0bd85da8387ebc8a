// Threads that come and go, four at a time, each make 25 remote reads. Then the program changes its directory.
#include <pgas.h>
#include <pthread.h>
#include <unistd.h>

static volatile long pgas_global *words;

static void *read_some(void *unused) {
    for (int i = 0; i < 25; i++) (void)words[1 - pgas_here()]; // EXPECT: 600 600 4800 none
    return unused;
}

int main(void) {
    words = pgas_all_alloc(2, sizeof *words);
    for (int round = 0; round < 3; round++) {
        pthread_t threads[4];
        for (int i = 0; i < 4; i++) pthread_create(&threads[i], NULL, read_some, NULL);
        for (int i = 0; i < 4; i++) pthread_join(threads[i], NULL);
    }
    return chdir("/");
}
