// FLAGS: -O2
// SHAPES: 1 2x1
#include "../inputs/far.h"

typedef struct {
    long a, b;
    char gap[64];
    long c;
    char chasm[65];
    char d;
} Record;
typedef union {
    uint64_t whole[2];
    uint32_t halves[4];
    uint8_t bytes[16];
} Overlay;

APART long over_a_gap(Record pgas_global *p) { return p->a * p->b + p->c; } // REMARK: aggregated (3 accesses
APART long over_a_chasm(Record pgas_global *p) { return p->c + p->d; }      // NO-REMARK: aggregated
APART long interleaved(Record pgas_global *p, Record pgas_global *q) { return p->a * q->a + p->b * q->b; }
APART long by_index(long pgas_global *p, long i) { return p[i + 1] * p[i - 1] - p[i]; }
APART long past_another_type(Record pgas_global *p, float *out) {
    long a = p->a;
    *out = a;
    return p->b;
}
// The later load has the lower address, and its pointer is computed after the first load.
APART long backwards(long pgas_global *p, long i, long *out) {
    long high = p[i + 1] / 3;
    long low = p[i] / 5;
    return *out = high * low;
}
// The first store's value is used, and the second's is defined, between the two.
APART void late_value(Record pgas_global *p, long x, long y) {
    p->b = x;
    p->a = x / y;
}
APART void adjacent_only(Record pgas_global *p, long x) { p->a = x, p->b = x + 1, p->c = x + 2; }
APART void overlapping(Overlay pgas_global *p, uint64_t x, uint32_t y, uint8_t z) {
    p->bytes[9] = z;
    p->whole[0] = x;
    p->halves[1] = y;
    p->bytes[7] = z;
    p->bytes[8] = z + 1;
}
// In the buffer the vector is one byte in, though its own address is aligned.
APART double misaligned_in_buffer(char pgas_global *p) {
    typedef double Pair __attribute__((vector_size(16)));
    Pair pair = *(Pair pgas_global *)(p + 16);
    pair *= (Pair){p[15], 2};
    return pair[0] + pair[1];
}

int main(void) {
    Record pgas_global *p = far_alloc(2 * sizeof *p);
    Overlay pgas_global *overlay = far_alloc(64);
    if (pgas_here() == 0) {
        float real;
        long whole;
        memset(p, 3, 2 * sizeof *p);
        SENDS(2, p, adjacent_only(p, 10));
        SENDS(1, p, late_value(p + 1, 90, 7));
        printf("%llx\n", digest(p, 2 * sizeof *p));
        SENDS(1, p, printf("%ld\n", over_a_gap(p)));
        SENDS(2, p, printf("%ld\n", over_a_chasm(p)));
        SENDS(2, p, printf("%ld\n", interleaved(p, p + 1)));
        SENDS(1, p, printf("%ld\n", by_index(&p->a, 1)));
        SENDS(1, p, printf("%ld\n", past_another_type(p, &real)));
        SENDS(1, p, printf("%ld\n", backwards(&p->a, 0, &whole)));
        SENDS(1, p, overlapping(overlay, 0x1122334455667788, 0xaabbccdd, 0xee));
        printf("%lx %lx\n", overlay->whole[0], overlay->whole[1]);
        overlay->bytes[15] = 3;
        ((double pgas_global *)overlay)[2] = 1.5;
        SENDS(1, p, printf("%g\n", misaligned_in_buffer((char pgas_global *)overlay)));
    }
    pgas_barrier();
}
