#include <pgas.h>
#include <stdio.h>

int main(void) {
    long pgas_global *array = pgas_all_alloc(8, sizeof *array);
    long pgas_global *object = pgas_alloc(sizeof *object);
    long pgas_global *last = array + 7;
    long *plain = (long *)object;
    *object = 40 + pgas_here();
    long seen = *object + array[0];
    pgas_barrier();
    printf("saw %ld\n", seen + *plain - *object + *last);
}
