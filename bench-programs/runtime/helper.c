/* What the helper thread costs a computing locale, and how soon it answers for one. Run it on two nodes, and on
 * one node for the time that the system takes anyway. */
#include <pgas.h>
#include <stdio.h>
#include "median.h"

enum { ASKS = 300 };

/* Computes without calling the runtime's waits, and gives the share of the time that it lost. */
static double compute(double seconds) {
    double lost = 0, start = pgas_time(), last = start;
    while (last - start < seconds) {
        double now = pgas_time();
        if (now - last > 1e-6) lost += now - last;
        last = now;
    }
    return lost / (last - start);
}

int main(void) {
    volatile long pgas_global *words = pgas_all_alloc(2, sizeof *words);
    double lost[9], waits[ASKS];
    for (int run = 0; run < 9; run++) lost[run] = compute(0.1);
    pgas_barrier();
    if (pgas_here() == 1)
        while (!words[1]) {}
    if (pgas_here() != 0) return 0;

    for (int ask = 0; ask < ASKS; ask++) {
        /* Long enough for the helper to back off fully, and out of step with its naps. */
        compute(4e-3 + ask % 37 * 1e-4);
        double start = pgas_time();
        (void)words[1];
        waits[ask] = (pgas_time() - start) * 1e3;
    }
    words[1] = 1;
    double usual = median(waits, ASKS);
    printf("time lost while computing  %.2f%%\n", median(lost, 9) * 100);
    printf("answer from a busy owner   median %.2f ms, 99%% %.2f ms, worst %.2f ms\n", usual,
           waits[ASKS * 99 / 100 - 1], waits[ASKS - 1]);
}
