/* Heat spreads along a rod that is divided among the locales. No line of it sends a message. */
#include <pgas.h>
#include <stdio.h>

enum { CELLS = 1000, STEPS = 2000 };

int main(void) {
    double pgas_global *now = pgas_all_alloc(CELLS, sizeof *now);
    double pgas_global *next = pgas_all_alloc(CELLS, sizeof *next);
    if (!now || !next) return 1;
    pgas_range mine = pgas_block(CELLS, pgas_here());
    if (pgas_here() == 0) now[CELLS / 2] = 1000;
    pgas_barrier();

    for (int step = 0; step < STEPS; step++) {
        /* At each end of its block, a locale reads a cell of its neighbour's. */
        for (size_t i = mine.begin; i < mine.end; i++)
            if (i > 0 && i < CELLS - 1) next[i] = (now[i - 1] + 2 * now[i] + now[i + 1]) / 4;
        pgas_barrier();
        double pgas_global *old = now;
        now = next;
        next = old;
    }

    double heat = 0;
    for (size_t i = mine.begin; i < mine.end; i++) heat += now[i];
    double total = pgas_sum(heat);
    if (pgas_here() == 0)
        printf("%d locales: the heat sums to %.1f, and the middle is at %.3f\n", pgas_locales(), total,
               now[CELLS / 2]);
}
