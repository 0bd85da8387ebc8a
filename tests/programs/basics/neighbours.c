// Each locale fills its block, then adds up the next locale's.
// FLAGS: -O2
// FLAGS: -O0
#include <pgas.h>
#include <stdio.h>

int main(void) {
    size_t n = 101;
    long pgas_global *a = pgas_all_alloc(n, sizeof *a);
    pgas_range mine = pgas_block(n, pgas_here()), next = pgas_block(n, (pgas_here() + 1) % pgas_locales());
    for (size_t i = mine.begin; i < mine.end; i++) a[i] = i * i;
    pgas_barrier();

    long sum = 0;
    for (size_t i = next.begin; i < next.end; i++) sum += a[i] * (pgas_locale_of(&a[i]) + 1);
    long total = pgas_sum(sum), least = pgas_min(sum), most = pgas_max(sum);
    if (pgas_here() == 0) printf("%ld %ld %ld\n", total, least, most);
    pgas_all_free(a);
}
