#include <errno.h>
#include <sys/resource.h>
#include "check.h"

/* Kilobytes that this process has resident. */
static long resident(void) {
    long pages = 0;
    FILE *file = fopen("/proc/self/statm", "r");
    CHECK(fscanf(file, "%*d %ld", &pages) == 1);
    fclose(file);
    return pages * 4;
}

static void arrays_follow_their_blocks(void) {
    for (size_t count = 0; count < 3u * pgas_locales(); count++) {
        short pgas_global(*a)[3] = pgas_all_alloc(count, sizeof *a);
        pgas_range mine = pgas_block(count, pgas_here());
        CHECK(a && (uintptr_t)a % 64 == 0 && (uintptr_t)pgas_local(a) % 64 == 0);
        CHECK(pgas_sum(mine.end - mine.begin) == count);
        for (size_t i = mine.begin; i < mine.end; i++) {
            CHECK(pgas_locale_of(&a[i][2]) == pgas_here() && a[i][2] == 0);
            CHECK(pgas_local(&a[i][1]) == (short *)&a[i][1]);
        }
        for (size_t i = mine.begin; i <= mine.end; i++) {
            void *volatile plain = (void *)(a + i);
            CHECK((void pgas_global *)plain == a + i);
        }
        pgas_all_free(a);
    }
    pgas_all_free(NULL);
    CHECK(pgas_locale_of(NULL) == -1 && pgas_local(NULL) == NULL);
}

/* A freed array's memory may serve the next of its shape, among arrays that come and go in any order. */
static void arrays_are_zeroed_and_apart(void) {
    enum { LIVE = 12 };
    static const size_t counts[] = {1, 700, 3000, 3001, 40000, 300000};
    long pgas_global *arrays[LIVE] = {0};
    size_t sizes[LIVE] = {0};
    uint64_t state = 1;
    for (int step = 0; step < 300; step++) {
        int slot = next_random(&state) % LIVE;
        long pgas_global *a = arrays[slot];
        pgas_forall(i, 0, sizes[slot], &a[i]) CHECK(a[i] == slot + 1);
        pgas_all_free(a);
        size_t n = sizes[slot] = counts[next_random(&state) % (sizeof counts / sizeof *counts)];
        a = arrays[slot] = step % 3 ? pgas_all_alloc(n, sizeof *a) : pgas_all_alloc_cyclic(n, sizeof *a, 600);
        pgas_forall(i, 0, n, &a[i]) {
            CHECK(a[i] == 0);
            a[i] = slot + 1;
        }
    }
    for (int slot = 0; slot < LIVE; slot++) pgas_all_free(arrays[slot]);
}

static void temporary_arrays_keep_their_pages(void) {
    enum { ROUNDS = 200 };
    struct rusage before, after;
    getrusage(RUSAGE_SELF, &before);
    for (int round = 0; round < ROUNDS; round++) pgas_all_free(pgas_all_alloc(pgas_locales(), 16 << 10));
    getrusage(RUSAGE_SELF, &after);
    CHECK(after.ru_minflt - before.ru_minflt < ROUNDS);
}

static void impossible_requests_give_null(void) {
    size_t sizes[] = {(size_t)1 << 45, (size_t)1 << 47, SIZE_MAX / 2, SIZE_MAX};
    for (int nth = 0; nth < 4; nth++) {
        errno = 0;
        CHECK(pgas_alloc(sizes[nth]) == NULL && errno == ENOMEM);
        errno = 0;
        CHECK(pgas_all_alloc(sizes[nth], 1) == NULL && errno == ENOMEM);
        /* Only locale 0 would own any of this. */
        CHECK(pgas_all_alloc(1, sizes[nth]) == NULL);
    }
    CHECK(pgas_all_alloc((size_t)1 << 33, (size_t)1 << 33) == NULL);
}

static void objects_are_zeroed_aligned_and_apart(void) {
    enum { LIVE = 500 };
    unsigned char pgas_global *objects[LIVE] = {0};
    size_t sizes[LIVE] = {0};
    uint64_t state = pgas_here();
    for (int step = 0; step < 10000; step++) {
        int slot = next_random(&state) % LIVE;
        for (size_t i = 0; i < sizes[slot]; i += 7) CHECK(objects[slot][i] == (slot | 1) % 256);
        pgas_free(objects[slot]);
        size_t size = sizes[slot] = next_random(&state) % 40000 >> next_random(&state) % 12;
        objects[slot] = pgas_alloc(size);
        CHECK(objects[slot] && pgas_locale_of(objects[slot]) == pgas_here());
        CHECK((uintptr_t)pgas_local(objects[slot]) % (size >= 64 ? 64 : size >= 32 ? 32 : 16) == 0);
        for (size_t i = 0; i < size; i += 7) CHECK(objects[slot][i] == 0);
        memset(objects[slot], slot | 1, size);
    }
    for (int slot = 0; slot < LIVE; slot++) pgas_free(objects[slot]);
}

/* Each of these loops would take hundreds of megabytes if nothing were reused. */
static void freed_memory_is_reused(void) {
    enum { COUNT = 40 };
    void pgas_global *pgas_global(*handed)[COUNT] = pgas_all_alloc(pgas_locales(), sizeof *handed);
    long before = resident();
    for (int round = 0; round < 30; round++) {
        for (int i = 0; i < COUNT; i++) {
            size_t size = i % 2 ? 8000 : 300000;
            handed[pgas_here()][i] = pgas_alloc(size);
            memset(handed[pgas_here()][i], 1, size);
        }
        pgas_barrier();
        for (int i = 0; i < COUNT; i++) pgas_free(handed[next_locale()][i]);
        pgas_all_free(pgas_all_alloc(pgas_locales(), 8 << 20));
    }
    /* What one size has freed serves the next. */
    for (size_t size = 256; size <= 8192; size += size / 4) {
        void pgas_global *pgas_global *list = NULL;
        for (size_t made = 0; made < 8 << 20; made += size) {
            void pgas_global *pgas_global *object = pgas_alloc(size);
            *object = list;
            list = object;
        }
        for (void pgas_global *next; list; list = next) next = *list, pgas_free(list);
    }
    CHECK(resident() - before < 50000);
}

static void many_arrays_fit_and_then_null(void) {
    static char pgas_global *arrays[1 << 16];
    int made = 0;
    while ((arrays[made] = pgas_all_alloc(pgas_locales(), 1))) made++;
    CHECK(made >= 20000 && errno == ENOMEM);
    while (made--) pgas_all_free(arrays[made]);
    for (int again = 0; again < 70000; again++) {
        char pgas_global *array = pgas_all_alloc(0, 1);
        CHECK(array);
        pgas_all_free(array);
    }
}

static void fills(size_t bytes) {
    char pgas_global *array = pgas_all_alloc(bytes, 1);
    char pgas_global *object = pgas_alloc(bytes / 8);
    CHECK(array && object);
    memset(object, 1, bytes / 8);
    if (pgas_here() == 0) array[bytes - 1] = 7;
    pgas_barrier();
    CHECK(array[bytes - 1] == 7);
}

int main(int argc, char **argv) {
    if (CASE("many")) {
        many_arrays_fit_and_then_null();
    } else if (CASE("fill")) {
        fills(strtoull(argv[2], NULL, 10) << 20);
    } else if (CASE("limited")) {
        CHECK(pgas_all_alloc(3, 1 << 30) == NULL && pgas_alloc((size_t)3 << 30) == NULL);
        fills(50 << 20);
    } else {
        arrays_follow_their_blocks();
        impossible_requests_give_null();
        arrays_are_zeroed_and_apart();
        temporary_arrays_keep_their_pages();
        objects_are_zeroed_aligned_and_apart();
        freed_memory_is_reused();
    }
    puts("ok");
}
