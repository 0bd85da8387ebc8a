// Known traffic. Locale 0 works, and the last locale, which is on another node, owns the data. A comment that
// starts with EXPECT states a line's row of the profile; `*` is any number.
#include <pgas.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

enum { N = 1 << 16, HALF = N / 2, FEW = 100, SOME = 200, MANY = 200000, BIG = 1 << 22 };

struct point {
    long x, y, z;
};
struct node {
    struct node pgas_global *next;
    long value;
};

#define KERNEL __attribute__((noinline)) static

// For a power of two, this gives each index once in `n` steps.
static size_t scattered(size_t i, size_t n) { return (i * 40503 + (i * i * 2 << 3)) % n; }

KERNEL long singles(volatile long pgas_global *a) {
    long sum = 0;
    for (int i = -FEW; i < FEW; i++) sum += a[HALF + i]; // EXPECT: 100 100 800 none
    for (int i = 0; i < 7; i++) a[HALF + i] = i;         // EXPECT: 7 7 56 none
    return sum;
}

KERNEL void atomics(_Atomic int pgas_global *counter) {
    for (int i = 0; i < 30; i++) atomic_fetch_add(counter, 1); // EXPECT: 30 30 120 none
}

KERNEL long fields(struct point pgas_global *p) {
    long x = p->x;     // EXPECT: 1 1 24 promoted, aggregated
    return x * p->y    // EXPECT: 1 0 0 promoted, aggregated
           + p->z * x; // EXPECT: 1 0 0 promoted, aggregated
}

KERNEL long copies(long pgas_global *a) {
    static long buffer[5000];
    memcpy(buffer, a + HALF - 1000, sizeof buffer); // EXPECT: 1 1 32000 bulk
    pgas_barrier();
    memcpy(a + HALF, buffer, sizeof buffer); // EXPECT: 1 1 40000 bulk
    pgas_barrier();
    memset(a + HALF, 0, 8000); // EXPECT: 1 1 0 bulk
    return buffer[4999] + (memchr(a + HALF, 1, 100) != NULL); // EXPECT: 1 1 100 bulk
}

KERNEL long regular(long pgas_global *a, size_t n) {
    long sum = 0;
    for (size_t i = 0; i < n; i++) sum += a[i]; // EXPECT: 32768 * 262144 bulk
    for (size_t i = 0; i < n; i++) a[i] = i;    // EXPECT: 32768 * 262144 bulk
    for (size_t i = n; i-- > 0;) sum ^= a[i];   // EXPECT: 32768 * 262144 bulk
    return sum;
}

KERNEL long rows(long pgas_global *a, size_t width, size_t n) {
    long sum = 0;
    for (int pass = 0; pass < 3; pass++)
        for (size_t row = 0; row < n / width; row++)
            for (size_t i = 0; i < width; i++) sum += a[row * width + i] ^ pass; // EXPECT: 98304 * 262144 bulk
    return sum;
}

// From here on, the odd steps are the remote ones.
KERNEL long queued(long pgas_global *big, size_t count) {
    long sum = 0;
    for (size_t i = 0; i < count; i++) sum += big[i % 2 * BIG / 2 + scattered(i, BIG / 2)]; // EXPECT: 2500 * 20000 batched
    return sum;
}

KERNEL long leaves_early(long pgas_global *big, long wanted) {
    size_t i = 0;
    while (big[BIG / 2 + scattered(i, BIG / 2)] != wanted) i++; // EXPECT: 201 * * batched
    return i;
}

KERNEL long replicated(long pgas_global *a, size_t count) {
    long sum = 0;
    for (size_t i = 0; i < count; i++) sum += a[i % 2 * HALF + scattered(i, HALF)]; // EXPECT: 100000 * * batched
    return sum;
}

KERNEL long short_rows(long pgas_global *a, size_t count, size_t width) {
    long sum = 0;
    for (size_t i = 0; i < count; i++) {
        size_t first = i % 2 * HALF + scattered(i, HALF - width);
        for (size_t k = 0; k < width; k++) sum += a[first + k]; // EXPECT: 50000 * *
    }
    return sum;
}

KERNEL void logged(long pgas_global *big, size_t count) {
    for (size_t i = 0; i < count; i++) big[i % 2 * BIG / 2 + scattered(i, BIG / 2)] = 1; // EXPECT: 100000 * 800000 batched
}

KERNEL void tallied(_Atomic long pgas_global *a, size_t count) {
    for (size_t i = 0; i < count; i++) {
        size_t at = i % 2 * HALF + scattered(i, HALF);
        atomic_fetch_add_explicit(&a[at], 1, memory_order_relaxed); // EXPECT: 100000 * * batched
    }
}

KERNEL long fetched(_Atomic long pgas_global *a, size_t count) {
    long sum = 0;
    for (size_t i = 0; i < count; i++) {
        size_t at = i % 2 * HALF + scattered(i, HALF);
        sum += atomic_fetch_add_explicit(&a[at], 1, memory_order_relaxed); // EXPECT: 2500 * 20000 batched
    }
    return sum;
}

KERNEL long chased(long pgas_global *next, size_t steps) {
    long at = HALF;
    for (size_t i = 0; i < steps; i++) at = next[at]; // EXPECT: 200000 * * cached
    return at;
}

KERNEL long walked(struct node pgas_global *node) {
    long count = 0;
    for (; node; count++) node = node->next; // EXPECT: 200 * * cached
    return count;
}

int main(int argc, char **argv) {
    // The compiler must not know the sizes.
    size_t one = argc, n = N * one;
    long pgas_global *a = pgas_all_alloc(N, sizeof *a), *next = pgas_all_alloc(N, sizeof *next);
    long pgas_global *big = pgas_all_alloc(BIG, sizeof *big);
    struct node pgas_global *list = NULL;
    int last = pgas_locales() - 1;
    if (pgas_here() == last) {
        for (size_t i = 0; i < HALF; i++) next[HALF + i] = HALF + (i * 5 + 1) % HALF;
        big[BIG / 2 + scattered(SOME, BIG / 2)] = 42;
        for (int i = 0; i < SOME; i++) {
            struct node pgas_global *node = pgas_alloc(sizeof *node);
            node->next = list;
            list = node;
        }
    }
    pgas_broadcast(&list, sizeof list, last);
    if (pgas_here() == 0) {
        long sum = singles(a) + fields((struct point pgas_global *)(a + HALF * one)) + copies(a);
        atomics((_Atomic int pgas_global *)(a + HALF));
        sum += regular(a, n) + rows(a, 512 * one, n) + queued(big, 5000 * one) + leaves_early(big, 42 * one);
        sum += replicated(a, MANY * one) + short_rows(a, 20000 * one, 5 * one);
        logged(big, MANY * one);
        tallied((_Atomic long pgas_global *)a, MANY * one);
        sum += fetched((_Atomic long pgas_global *)a, 5000 * one) + chased(next, MANY * one) + walked(list);
        printf("%ld\n%zu\n", sum, pgas_messages());
    } else {
        pgas_barrier();
        pgas_barrier();
    }
}
