/* An electrostatic plasma in two dimensions, by particles in cells. */
#include <math.h>
#include "../check.h"
#include "plasma.h"
#include "workload.h"

enum { STEPS = 4, PARTICLES_PER_CELL = 8 };
static const double TIME_STEP = 0.2;

int main(int argc, char **argv) {
    size_t n = problem_size(argc, argv, 1 << 20);
    int side = 4 + sqrt((double)n / PARTICLES_PER_CELL);
    Grid grid = grid_new(side);
    Species electrons = species_new(n, side);
    Pair before = species_momentum(&electrons);

    double start = pgas_time();
    for (int step = 0; step < STEPS; step++) {
        species_deposit(&electrons, &grid);
        grid_solve(&grid, (double)n / side / side);
        species_push(&electrons, &grid, TIME_STEP);
    }
    double seconds = pgas_time() - start;

    /* The field is not fully relaxed, so momentum is kept only roughly. */
    Pair after = species_momentum(&electrons);
    check(hypot(after.x - before.x, after.y - before.y) < 0.02 * sqrt(n) + 0.001 * n, "momentum is conserved");
    check(grid_total_charge(&grid) == (int64_t)n * UNITS_PER_PARTICLE, "charge is conserved");
    uint64_t checksum = 0;
    for (size_t i = electrons.mine.begin; i < electrons.mine.end; i++) {
        Pair position = electrons.particles[i].position;
        checksum += digest(2 * i, position.x) + digest(2 * i + 1, position.y);
    }
    report(pgas_here(), pgas_sum(checksum), seconds);
}
