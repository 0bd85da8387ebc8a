/* Sorts a distributed array of 32-bit integers, least significant digit first. */
#include "../check.h"
#include "sort.h"
#include "workload.h"

int main(int argc, char **argv) {
    size_t n = problem_size(argc, argv, 1 << 23);
    Key pgas_global *keys = pgas_all_alloc(n, sizeof *keys), *scratch = pgas_all_alloc(n, sizeof *scratch);
    keys_generate(keys, n);
    uint64_t fingerprint = keys_fingerprint(keys, n);

    double start = pgas_time();
    radix_sort(keys, scratch, n);
    double seconds = pgas_time() - start;

    check(keys_ascend(keys, n), "the keys ascend");
    check(keys_fingerprint(keys, n) == fingerprint, "the keys are the ones that went in");
    uint64_t checksum = 0;
    pgas_range mine = pgas_block(n, pgas_here());
    for (size_t i = mine.begin; i < mine.end; i++) checksum += digest(i, keys[i]);
    report(pgas_here(), pgas_sum(checksum), seconds);
}
