// A loop that has run before starts with the fetches that it grew to, and stops once it has become short.
#include "../traffic.h"

enum { SMALL = 96, LARGE = 2048, TABLE = 4096, COUNT = 20000 };

KERNEL uint64_t by_columns(Words matrix, size_t side, size_t columns) {
    uint64_t sum = 0;
    for (size_t column = 0; column < columns; column++)
        for (size_t row = 0; row < side; row++) sum = 3 * sum + matrix[row * side + column];
    return sum;
}

KERNEL uint64_t gather(Words table, const size_t *index, size_t count) {
    uint64_t sum = 0;
    for (size_t i = 0; i < count; i++) sum = 3 * sum + table[index[i]];
    return sum;
}

#define MESSAGES(...) ({ size_t before = pgas_messages(); digest += __VA_ARGS__; pgas_messages() - before; })

int main(void) {
    Words small = numbers(SMALL * SMALL, 1000), large = numbers(LARGE * LARGE, 1000), table = numbers(TABLE, 1000);
    size_t *index = indices(COUNT, TABLE);
    uint64_t digest = 0;

    size_t first = MESSAGES(by_columns(large, LARGE, LARGE));
    assert(MESSAGES(by_columns(large, LARGE, LARGE)) < first || first == 0);
    digest += by_columns(large, LARGE, 1) + by_columns(large + 5, LARGE, 3) + by_columns(small, SMALL, SMALL);

    first = MESSAGES(gather(table, index, COUNT));
    assert(MESSAGES(gather(table, index, COUNT)) < first || first == 0);
    // A whole copy asks every other node's locales, and one element only its owner.
    size_t far = (pgas_block(TABLE, pgas_here()).begin + TABLE / 2) % TABLE;
    for (int turn = 0; turn < 20; turn++) (void)MESSAGES(gather(table, &far, 1));
    assert(MESSAGES(gather(table, &far, 1)) <= 1);
    show("digest", digest);
}
