// Loops that must not run in strips.
#include "../traffic.h"

enum { N = 600 };

void (*between)(void) = pgas_barrier;

int main(void) {
    Words a = numbers(N, N);
    pgas_range theirs = pgas_block(N, next_locale()), mine = pgas_block(N, pgas_here());
    uint64_t sum = 0;
    for (size_t i = 0; i < 20; i++) {
        a[mine.begin + i + 1] = sum; // NO-REMARK: bulk
        between();
        sum += a[theirs.begin + i + 1]; // REMARK: the call through a pointer on line 14 may synchronise
    }
    pgas_barrier();
    for (size_t i = 0; i < 20; i++) sum += ((volatile uint64_t pgas_global *)a)[i]; // NO-REMARK: bulk
    for (size_t i = 0; i * i < N; i++) sum += a[i * i];                             // NO-REMARK: bulk
    for (size_t i = 0; i < N && a[i] != 7; i++) sum++;                              // NO-REMARK: bulk
    show("sum", sum);
}
