/* Built several times, with different values of NAME. */
#include "check.h"

static long pgas_global calls = 100;

/* Gives 100 plus the number of locales. */
long NAME(long pgas_global *array) {
    CHECK(array[next_locale()] == next_locale());
    __atomic_fetch_add(&calls, 1, __ATOMIC_SEQ_CST);
    pgas_barrier();
    return calls;
}
