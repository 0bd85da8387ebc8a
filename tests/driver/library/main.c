#include <stdio.h>

#include "series.h"

int main(void) {
    long pgas_global *series = series_new(100);
    if (pgas_here() == 0) printf("%ld %ld\n", series_sum(series, 100), series[99]);
    pgas_barrier();
}
