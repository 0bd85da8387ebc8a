// Every locale, the owner too, updates the same objects at once.
// FLAGS: -O2 -Wno-sync-fetch-and-nand-semantics-changed
// FLAGS: -O0 -Wno-sync-fetch-and-nand-semantics-changed
// SHAPES: 3 2x2
#include "../inputs/far.h"

#include <stdatomic.h>

typedef struct {
    short low, high;
} Pair;
typedef struct {
    _Atomic unsigned char byte;
    _Atomic short half;
    _Atomic int word;
    _Atomic long product;
    _Atomic float single;
    _Atomic double real;
    _Atomic Pair pair;
    _Atomic(long pgas_global *) cursor;
    atomic_flag flag;
    long guarded, sync, least, bits, locked, lock;
    unsigned most;
    double gnu_real, greatest;
} Shared;

enum { ROUNDS = 40 };

static void contend(Shared pgas_global *s, int round) {
    int me = pgas_here();
    s->byte += 3;
    atomic_fetch_sub_explicit(&s->half, 2, memory_order_relaxed);
    atomic_fetch_xor(&s->word, 1 << (round + me) % 31);
    s->product *= round % 8 ? 1 : 3;
    s->single += 0.5f;
    s->real -= 0.25;
    s->cursor++;
    Pair old = s->pair;
    while (!atomic_compare_exchange_weak(&s->pair, &old, ((Pair){old.low + 1, old.high - 1}))) {}

    while (atomic_flag_test_and_set(&s->flag)) {}
    s->guarded++;
    atomic_flag_clear(&s->flag);
    while (__sync_lock_test_and_set(&s->lock, 1)) {}
    s->locked += 2;
    __sync_lock_release(&s->lock);

    for (long seen = 0, was; (was = __sync_val_compare_and_swap(&s->sync, seen, seen + 1)) != seen;) seen = was;
    __sync_add_and_fetch(&s->sync, 100);
    __atomic_fetch_min(&s->least, -round * me, __ATOMIC_RELAXED);
    __atomic_max_fetch(&s->most, 0x7ffffff0u + round * me, __ATOMIC_ACQ_REL);
    __atomic_fetch_or(&s->bits, 1l << (round + me), __ATOMIC_RELEASE);
    __atomic_fetch_add(&s->gnu_real, 1.5, __ATOMIC_SEQ_CST);
    __atomic_fetch_max(&s->greatest, round * 0.5 + me, __ATOMIC_SEQ_CST);
}

static void alone(Shared pgas_global *s) {
    printf("%d %d %x %ld %g %g\n", s->byte, s->half, s->word, s->product, s->single, s->real);
    Pair pair = s->pair;
    printf("%d %d %td\n", pair.low, pair.high, s->cursor - &s->guarded);
    printf("%ld %ld %ld %ld %x %lx\n", s->guarded, s->locked, s->sync, s->least, s->most, s->bits);
    printf("%g %g\n", s->gnu_real, s->greatest);
    printf("%lx ", __sync_nand_and_fetch(&s->bits, 0xff0));
    printf("%lx ", __atomic_and_fetch(&s->bits, 0xffff, __ATOMIC_SEQ_CST));
    printf("%g ", atomic_exchange(&s->single, -1));
    // The expected value is in wide memory too, and a failure updates it.
    printf("%d ", __atomic_compare_exchange_n(&s->sync, &s->least, 0, 0, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST));
    __atomic_load(&s->gnu_real, &s->greatest, __ATOMIC_ACQUIRE);
    printf("%ld %g %d\n", s->least, s->greatest, atomic_is_lock_free(&s->real));
}

int main(void) {
    Shared pgas_global *s = far_alloc(sizeof *s + 2000);
    if (pgas_here() == 0) atomic_init(&s->product, 1), s->cursor = &s->guarded;
    pgas_barrier();
    for (int round = 0; round < ROUNDS; round++) contend(s, round);
    pgas_barrier();
    if (pgas_here() == 0) alone(s);
    pgas_barrier();
}
