/* An array of structs: each body is pulled towards one a quarter of the array away, and the loop writes
 * some fields of the array whose other fields it reads. */
#include <pgas.h>
#include "workload.h"

typedef struct { double position[3], velocity[3], mass; } Body;

int main(int argc, char **argv) {
    size_t n = problem_size(argc, argv, 1 << 20), distance = n / 4;
    Body pgas_global *bodies = pgas_all_alloc(n, sizeof *bodies);
    pgas_range mine = pgas_block(n, pgas_here());
    for (size_t i = mine.begin; i < mine.end; i++) bodies[i] = (Body){{i % 11, i % 13, i % 17}, {0}, 1 + i % 3};
    pgas_barrier();

    double start = pgas_time();
    for (int pass = 0; pass < PASSES; pass++) {
        for (size_t i = mine.begin; i < mine.end && i + distance < n; i++)
            for (int axis = 0; axis < 3; axis++)
                bodies[i].velocity[axis] += 0.01 * bodies[i + distance].mass *
                                            (bodies[i + distance].position[axis] - bodies[i].position[axis]);
        pgas_barrier();
        for (size_t i = mine.begin; i < mine.end; i++)
            for (int axis = 0; axis < 3; axis++) bodies[i].position[axis] += bodies[i].velocity[axis];
        pgas_barrier();
    }
    double seconds = pgas_time() - start;

    uint64_t checksum = 0;
    for (size_t i = mine.begin; i < mine.end; i++)
        for (int axis = 0; axis < 3; axis++) checksum += digest(3 * i + axis, bodies[i].position[axis]);
    report(pgas_here(), pgas_sum(checksum), seconds);
}
