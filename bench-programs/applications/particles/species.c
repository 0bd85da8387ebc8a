#include "plasma.h"
#include "workload.h"

static double uniform(uint64_t seed) { return (scramble(seed) >> 11) * 0x1p-53; }

/* Two beams that pass through each other. */
Species species_new(size_t count, int side) {
    Species species = {pgas_block(count, pgas_here()), pgas_all_alloc(count, sizeof(Particle))};
    for (size_t i = species.mine.begin; i < species.mine.end; i++) {
        species.particles[i].position = (Pair){side * uniform(3 * i), side * uniform(3 * i + 1)};
        species.particles[i].velocity = (Pair){i % 2 ? 1 : -1, uniform(3 * i + 2) - 0.5};
    }
    return species;
}

void species_deposit(const Species *species, Grid *grid) {
    grid_clear_charge(grid);
    for (size_t i = species->mine.begin; i < species->mine.end; i++)
        grid_deposit(grid, species->particles[i].position);
    pgas_barrier();
}

static double wrap(double coordinate, int side) {
    if (coordinate < 0) coordinate += side;
    return coordinate >= side ? coordinate - side : coordinate;
}

void species_push(Species *species, const Grid *grid, double time_step) {
    for (size_t i = species->mine.begin; i < species->mine.end; i++) {
        Particle pgas_global *p = &species->particles[i];
        Pair field = grid_field_at(grid, p->position);
        p->velocity.x += time_step * field.x;
        p->velocity.y += time_step * field.y;
        p->position.x = wrap(p->position.x + time_step * p->velocity.x, grid->side);
        p->position.y = wrap(p->position.y + time_step * p->velocity.y, grid->side);
    }
    pgas_barrier();
}

Pair species_momentum(const Species *species) {
    Pair sum = {0, 0};
    for (size_t i = species->mine.begin; i < species->mine.end; i++) {
        sum.x += species->particles[i].velocity.x;
        sum.y += species->particles[i].velocity.y;
    }
    sum.x = pgas_sum(sum.x);
    sum.y = pgas_sum(sum.y);
    return sum;
}
