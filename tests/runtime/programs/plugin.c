#include "check.h"

/* Gives this locale's number. */
int work(void) {
    int pgas_global *array = pgas_all_alloc(pgas_locales(), sizeof *array);
    array[next_locale()] = next_locale();
    pgas_barrier();
    return array[pgas_here()];
}
