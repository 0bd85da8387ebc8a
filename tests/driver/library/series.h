#include <pgas.h>

/* Collective: an array that holds 0, 1, 2, ... */
long pgas_global *series_new(size_t count);

long series_sum(const long pgas_global *series, size_t count);
