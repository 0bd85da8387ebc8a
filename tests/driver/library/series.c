#include "series.h"

long pgas_global *series_new(size_t count) {
    long pgas_global *series = pgas_all_alloc(count, sizeof *series);
    pgas_range mine = pgas_block(count, pgas_here());
    for (size_t i = mine.begin; i < mine.end; i++) series[i] = (long)i;
    pgas_barrier();
    return series;
}

long series_sum(const long pgas_global *series, size_t count) {
    long sum = 0;
    for (size_t i = 0; i < count; i++) sum += series[i];
    return sum;
}
