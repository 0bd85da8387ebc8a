/* Uses all of the header, in the common part of C89 and C++. */
#include <pgas.h>

int main(void) {
    long pgas_global *array = (long pgas_global *)pgas_all_alloc(4, sizeof *array);
    pgas_range mine = pgas_block(4, pgas_here());
    size_t total = pgas_sum(mine.end - mine.begin);
    double least = pgas_min(pgas_time());
    int most = pgas_max(pgas_locale_of(array + 3));
    pgas_broadcast(&least, sizeof least, 0);
    pgas_free(pgas_alloc(pgas_messages()));
    pgas_all_free(array);
    pgas_barrier();
    pgas_exit(total != 4 || most != pgas_locales() - 1 || pgas_local(array));
}
