/* Talks to another locale, and leaks only if asked to. */
#include "check.h"

static void *volatile kept;

int main(int argc, char **argv) {
    long pgas_global *array = pgas_all_alloc(pgas_locales(), sizeof *array);
    array[next_locale()] = 1;
    pgas_barrier();
    CHECK(pgas_sum(array[next_locale()]) == pgas_locales());
    for (int i = 0; i < 10 && CASE("leak"); i++) kept = malloc(777);
    puts("ok");
}
