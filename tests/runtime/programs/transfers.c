/* Random memmove, memcpy and memset calls on two arrays, by each locale in turn, against private copies. */
#include "check.h"

static void check_same(unsigned char pgas_global *array, unsigned char *copy, size_t bytes) {
    pgas_range mine = pgas_block(bytes, pgas_here());
    CHECK(memcmp((unsigned char *)(array + mine.begin), copy + mine.begin, mine.end - mine.begin) == 0);
}

static void exercise(size_t bytes, int steps) {
    unsigned char pgas_global *arrays[2];
    unsigned char *copies[2], *buffer = malloc(bytes);
    pgas_range mine = pgas_block(bytes, pgas_here());
    for (int which = 0; which < 2; which++) {
        arrays[which] = pgas_all_alloc(bytes, 1);
        copies[which] = malloc(bytes);
        for (size_t i = 0; i < bytes; i++) copies[which][i] = (i * 2654435761u >> 13) + which;
        memcpy(arrays[which] + mine.begin, copies[which] + mine.begin, mine.end - mine.begin);
    }
    uint64_t state = bytes;
    for (int step = 0; step < steps; step++) {
        int target = next_random(&state) % 2, source = next_random(&state) % 2;
        size_t length = next_random(&state) % (bytes + 1) >> next_random(&state) % 3 * 3;
        size_t to = next_random(&state) % (bytes - length + 1), from = next_random(&state) % (bytes - length + 1);
        int acts = next_random(&state) % pgas_locales() == (unsigned)pgas_here();
        int kind = next_random(&state) % 6;
        pgas_barrier();
        if (kind == 0) {
            if (acts) memset(arrays[target] + to, step, length);
            memset(copies[target] + to, step, length);
        } else {
            int in_own_block = acts && mine.begin <= to && to + length <= mine.end;
            if (acts && kind == 1) {
                memcpy(buffer, arrays[source] + from, length);
                memcpy(arrays[target] + to, buffer, length);
            } else if (in_own_block && kind == 2) {
                memmove((unsigned char *)(arrays[target] + to), arrays[source] + from, length);
            } else if (acts) {
                memmove(arrays[target] + to, arrays[source] + from, length);
            }
            memmove(copies[target] + to, copies[source] + from, length);
        }
        pgas_barrier();
        check_same(arrays[target], copies[target], bytes);
    }
    for (int which = 0; which < 2; which++) pgas_all_free(arrays[which]), free(copies[which]);
    free(buffer);
}

/* With four nodes of one locale. */
static void count_messages(size_t block) {
    char pgas_global *a = pgas_all_alloc(4, block), *b = pgas_all_alloc(4, block);
    if (pgas_here() != 0) return;
    size_t before = pgas_messages();
    memset(a, 1, 4 * block);
    CHECK(pgas_messages() - before == 3);
    memcpy(b, a, 4 * block);
    CHECK(pgas_messages() - before == 6);
    memcpy(b, a + 2 * block, block);
    CHECK(pgas_messages() - before == 7);
    memcpy(b + block, a + 2 * block, block - block);
    CHECK(pgas_messages() - before == 7);
}

int main(int argc, char **argv) {
    exercise(3, 20);
    exercise(1000, 150);
    exercise(300001, 60);
    exercise(12 << 20, 12);
    if (CASE("count")) count_messages((5 << 20) + argc);
    puts("ok");
}
