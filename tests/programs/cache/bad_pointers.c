// An access that the program really makes is reported with its line, however it was to travel.
// SHAPES: 2x1
// FAILS(strip): bad_pointers.c:21: wide pointer out of range
// FAILS(gather): bad_pointers.c:23: wide pointer out of range
// FAILS(scatter): bad_pointers.c:25: wide pointer out of range
// FAILS(heap): bad_pointers.c:27: wide pointer
// ARGS: none
#include "../traffic.h"

enum { N = 5000 };

int main(int argc, char **argv) {
    Words a = numbers(N, 1000), object = pgas_alloc(N * sizeof *object);
    pgas_broadcast(&object, sizeof object, 1);
    size_t *index = indices(N, N), count = N + argc - 2;
    uint64_t sum = 0;
    index[N / 2] = 10 * N;
    if (pgas_here() == 0) {
        // The same accesses behind a guard are no error.
        if (!strcmp(argv[1], "strip"))
            for (size_t i = 0; i <= count; i++) sum += a[i];
        if (!strcmp(argv[1], "gather"))
            for (size_t i = 0; i < count; i++) sum += a[index[i]];
        if (!strcmp(argv[1], "scatter"))
            for (size_t i = 0; i < count; i++) a[index[i]] = i;
        if (!strcmp(argv[1], "heap"))
            for (size_t i = 0; i < count; i++) object[index[i]] = i;
        for (size_t i = 0; i < count; i++)
            if (a[i] < 1000 && i != N / 2) sum += a[index[i]] + object[index[i]];
    }
    show("sum", sum);
}
