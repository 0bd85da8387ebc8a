/* Three fields come in one message only if the compiler sees into both other files. */
#include <stdio.h>

#include "point.h"

int main(void) {
    struct point pgas_global *points = pgas_all_alloc(pgas_locales(), sizeof *points);
    points[pgas_here()] = (struct point){1, 2, 3};
    pgas_barrier();
    const struct point pgas_global *last = &points[pgas_locales() - 1];
    size_t before = pgas_messages();
    long sum = scale(get_x(last));
    sum += get_y(last);
    sum += last->z;
    size_t messages = pgas_messages() - before;
    if (pgas_here() == 0) printf("%ld in %zu\n", sum, messages);
    pgas_barrier();
}
