#include "sort.h"
#include "workload.h"

/* The mean of two uniform numbers, so that buckets fill unevenly. */
void keys_generate(Key pgas_global *keys, size_t count) {
    pgas_range mine = pgas_block(count, pgas_here());
    for (size_t i = mine.begin; i < mine.end; i++) {
        uint64_t random = scramble(i);
        keys[i] = ((random >> 32) + (Key)random) / 2;
    }
    pgas_barrier();
}

uint64_t keys_fingerprint(const Key pgas_global *keys, size_t count) {
    pgas_range mine = pgas_block(count, pgas_here());
    uint64_t sum = 0;
    for (size_t i = mine.begin; i < mine.end; i++) sum += scramble(keys[i]);
    return pgas_sum(sum);
}

bool keys_ascend(const Key pgas_global *keys, size_t count) {
    pgas_range mine = pgas_block(count, pgas_here());
    for (size_t i = mine.begin; i < mine.end && i + 1 < count; i++)
        if (keys[i] > keys[i + 1]) return false;
    return true;
}
