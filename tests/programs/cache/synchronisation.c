// Nothing stale is read after a synchronisation point, and nothing written is held back past one.
// SHAPES: 2 2x1
#include <setjmp.h>
#include "../traffic.h"

enum { N = 64, ROUNDS = 30 };

typedef _Atomic uint64_t pgas_global *Flags;

static jmp_buf escape;

/* The locales take turns, in a rare branch of one loop, at data that is on locale 0. */
KERNEL uint64_t take_turns(Words data, Flags turn, int me) {
    uint64_t sum = 0;
    for (size_t i = 0; i < ROUNDS * N; i++) {
        if (i % N == 0) {
            if (i > 0) atomic_fetch_add_explicit(turn, 1, memory_order_release);
            while (atomic_load_explicit(turn, memory_order_acquire) != 2 * (i / N) + me) {}
        }
        sum = 3 * sum + data[(i + 1) % N]; // REMARK: batched
        data[i % N] = sum;
    }
    atomic_fetch_add(turn, 1);
    return sum;
}

KERNEL uint64_t with_barriers(Words data, int me) {
    uint64_t sum = 0;
    for (size_t i = 0; i < ROUNDS * N; i++) {
        if (i / N % 2 == (size_t)me) sum += data[i % N] += i; // REMARK: batched
        if (i % N == N - 1) pgas_barrier();
    }
    return sum;
}

/* Each locale waits on its own memory for an update that the other has buffered. */
KERNEL void ping_pong(Flags counts, int me) {
    for (uint64_t round = 1; round <= ROUNDS; round++) {
        atomic_fetch_add_explicit(&counts[1 - me], 1, memory_order_relaxed); // REMARK: batched
        while (atomic_load_explicit(&counts[me], memory_order_relaxed) < round) {} // NO-REMARK: cached
    }
}

KERNEL void set_or_leave(Words data, size_t i) {
    if (i == N / 2) longjmp(escape, 1);
    data[i] = i;
}

KERNEL void set_until_left(Words data, size_t count) {
    for (size_t i = 0; i < count; i++) set_or_leave(data, i);
}

int main(void) {
    Words data = numbers(2 * N, 1000);
    Flags flags = pgas_all_alloc(2, sizeof *flags), counts = pgas_all_alloc(2, sizeof *counts);
    show("turns", take_turns(data, flags, pgas_here()));
    show("barriers", with_barriers(data, pgas_here()));
    ping_pong(counts, pgas_here());
    if (pgas_here() == 1 && !setjmp(escape)) set_until_left(data, N);
    show_all("data", data, 2 * N);
}
