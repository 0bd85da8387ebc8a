// Each type is stored and loaded through a wide pointer, and its neighbours keep their bytes.
// FLAGS: -O0
// FLAGS: -O3 -march=native -g
// SHAPES: 1 2x1
#include "../inputs/far.h"

#include <complex.h>
#include <stdarg.h>
#include <stdbool.h>

typedef struct {
    unsigned low : 3;
    int middle : 13;
    long long high : 40;
    char after;
} Bits;
typedef struct __attribute__((packed)) {
    char tag;
    unsigned three_bytes : 24;
    double real;
    long long seven_bytes : 56;
} Packed;
typedef union {
    float real;
    uint32_t bits;
    unsigned char bytes[4];
} Pun;
typedef struct {
    long parts[9];
} Large;
typedef int Lanes __attribute__((vector_size(32)));
typedef float Triple __attribute__((ext_vector_type(3)));
typedef bool Flags __attribute__((ext_vector_type(8)));
typedef long double Extended;

static unsigned char pgas_global *area;
enum { AREA = 256, START = 64 };

// `written` is how many bytes the type's store may touch.
#define ROUND_TRIP(type, written, value)                                              \
    do {                                                                              \
        type pgas_global *volatile p = (type pgas_global *)(area + START);            \
        memset(area, 0x5a, AREA);                                                     \
        *p = (value);                                                                 \
        assert(*p == (type)(value) && area[START - 1] == 0x5a && area[START + (written)] == 0x5a); \
    } while (0)

APART Large doubled(Large large) {
    for (int i = 0; i < 9; i++) large.parts[i] *= 2;
    return large;
}

APART long from_varargs(int count, ...) {
    va_list list;
    va_start(list, count);
    long sum = va_arg(list, Large).parts[8];
    while (count--) sum += *va_arg(list, long pgas_global *);
    va_end(list);
    return sum;
}

APART double trace(int n, double pgas_global (*matrix)[n]) {
    double sum = 0;
    for (int i = 0; i < n; i++) sum += matrix[i][i];
    return sum;
}

static void scalars(int seed) {
    ROUND_TRIP(bool, 1, seed);
    ROUND_TRIP(_Float16, 2, seed / 4.0);
    ROUND_TRIP(Extended, 10, seed / 3.0L);
    ROUND_TRIP(__float128, 16, (__float128)seed / 3);
    ROUND_TRIP(float complex, 8, seed + 2 * I);
    ROUND_TRIP(long double complex, 26, seed - 3 * I);
    ROUND_TRIP(__int128, 16, (__int128)seed << 100 | 9);
    ROUND_TRIP(_BitInt(5), 1, -seed);
    ROUND_TRIP(_BitInt(17), 4, -seed * 1000);
    ROUND_TRIP(unsigned _BitInt(129), 24, (unsigned _BitInt(129))seed << 126);
}

static void records(int seed) {
    memset(area, 0x5a, AREA);
    Bits pgas_global *volatile bits = (void pgas_global *)area;
    bits->low = seed, bits->middle = -seed, bits->high = -1234567890123 / 8;
    bits->middle *= 5;
    printf("%d %d %lld %d\n", bits->low, bits->middle, (long long)bits->high, bits->after);

    Packed pgas_global *volatile packed = (void pgas_global *)(area + 17);
    packed->three_bytes = 0xabcdef, packed->real = seed / 8.0, packed->seven_bytes = -seed;
    printf("%d %x %g %lld\n", packed->tag, packed->three_bytes, packed->real, (long long)packed->seven_bytes);

    Pun pgas_global *volatile pun = (void pgas_global *)(area + 48);
    pun->real = seed;
    pun->bytes[0] = 1;
    printf("%x %llx\n", pun->bits, digest(area, AREA));

    Large pgas_global *volatile large = (void pgas_global *)(area + START), *volatile next = large + 1;
    *large = (Large){{1, 2, 3, 4, 5, 6, 7, 8, seed}};
    Large pgas_global *from = large, *to = next;
    SENDS(2, area, *to = doubled(*from));
    printf("%ld\n", from_varargs(2, *next, &large->parts[1], &next->parts[2]));
}

static void vectors(int seed) {
    Lanes pgas_global *volatile lanes = (void pgas_global *)area;
    *lanes = (Lanes){1, 2, 3, 4, 5, 6, 7, 8} * seed;
    (*lanes)[seed] = -1;
    printf("%d %d\n", (*lanes)[seed + 1], (*lanes)[seed]);

    Triple pgas_global *volatile triple = (void pgas_global *)area;
    *triple = (Triple){1, 2, seed};
    triple->zx = triple->xy;
    printf("%g %g %g\n", triple->x, triple->y, triple->z);

    Flags pgas_global *volatile flags = (void pgas_global *)area;
    *flags = (Flags){1, 0, seed, 0, 0, 0, 0, 1};
    printf("%x %d\n", area[0], (*flags)[seed - 1]);
}

static void pointers(int n) {
    double pgas_global(*matrix)[n] = (void pgas_global *)area;
    for (int i = 0; i < n * n; i++) matrix[i / n][i % n] = i;
    printf("%g %td\n", trace(n, matrix), matrix[2] - matrix[0]);

    volatile uintptr_t bits = (uintptr_t)area;
    double pgas_global *again = (double pgas_global *)(bits + 8);
    printf("%g %d\n", *again, again == &matrix[0][1]);

    int pgas_global *number = (int pgas_global *)area;
    __builtin_prefetch(number + 100000);
    assert(__builtin_object_size(number, 0) >= sizeof *number);
    __builtin_nontemporal_store(n, number);
    printf("%d ", __builtin_mul_overflow(*number, 1 << 30, number));
    __asm__ volatile("" : "+r"(number) : : "memory");
    printf("%d %d\n", *number, *(int pgas_global *)__builtin_align_down((char pgas_global *)number + 3, 4));
}

int main(int argc, char **argv) {
    area = far_alloc(AREA);
    if (pgas_here() == 0) scalars(argc + 2), records(argc + 2), vectors(argc + 2), pointers(argc + 2);
    pgas_barrier();
}
