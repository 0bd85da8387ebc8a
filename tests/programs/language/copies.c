// memcpy, memmove and memset for every mix of private, own, remote and spread memory.
// FLAGS: -O2
// FLAGS: -O0
// SHAPES: 3 3x1
#include "../inputs/far.h"

enum { BYTES = 3000 };
typedef unsigned char pgas_global Byte;
typedef struct {
    char bytes[301];
} Long;
typedef struct {
    char bytes[21];
} Short;

static void fill(Byte *p, int seed) {
    unsigned char pattern[BYTES];
    for (int i = 0; i < BYTES; i++) pattern[i] = i * seed + i / 256;
    memcpy(p, pattern, BYTES);
}

static unsigned long long hash;

static void note(Byte *p) {
    unsigned char copy[BYTES];
    memcpy(copy, p, BYTES);
    for (int i = 0; i < BYTES; i++) hash = hash * 1000003 + copy[i];
}

APART void between(Byte *to, Byte *from, size_t bytes) {
    memmove(to + 5, from + 300, bytes);
    memmove(to + 700, from + 650, bytes);
    memmove(to + 990, from + 985, 24);
    memmove(to + 1985, from + 1990, 300);
    note(to);
    memset(to + 11, bytes, bytes);
    memset(to + 995, bytes + 1, 13);
    if (to != from) memcpy(to + 600, from + 1, bytes);
    __builtin_memcpy_inline(to + 1990, from + 7, 19);
    __builtin_memset_inline(to + 40, 9, 7);
    *(volatile Short pgas_global *)(to + 2100) = *(volatile Short pgas_global *)(from + 990);
    *(volatile Long pgas_global *)(to + 2500) = *(volatile Long pgas_global *)(from + 900);
    note(to);
}

int main(void) {
    unsigned char private[BYTES];
    Byte *places[] = {(Byte *)private, pgas_alloc(BYTES), far_alloc(BYTES), pgas_all_alloc(BYTES, 1)};
    if (pgas_here() == 0) {
        for (int to = 0; to < 4; to++)
            for (int from = 0; from < 4; from++)
                for (size_t bytes = 0; bytes < 2300; bytes = bytes * 46 + 1) {
                    fill(places[to], 3), fill(places[from], 7);
                    between(places[to], places[from], bytes);
                    if (bytes > 2000) printf("%d %d %llx\n", to, from, hash);
                }
        // The plain side of a move overlaps the wide side.
        volatile size_t bytes = 1000, none = 0;
        memmove((unsigned char *)places[1] + 3, places[1], bytes);
        memmove(places[1] + 3, (unsigned char *)places[1], bytes);
        note(places[1]);
        printf("%llx\n", hash);
        SENDS(0, places[2], memcpy(places[2], private, none), memset(places[2], 0, none));
        SENDS(1, places[2], memmove(places[2], places[2] + 1, bytes));
    }
    pgas_barrier();
}
