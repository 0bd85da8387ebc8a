#ifndef PLASMA_H
#define PLASMA_H

#include <pgas.h>
#include <stdint.h>

typedef struct { double x, y; } Pair;

/* Charge is counted in whole units, so that its sums do not depend on their order. */
enum { UNITS_PER_PARTICLE = 1 << 20 };

/* A periodic square of unit cells, distributed by rows. */
typedef struct {
    int side;
    pgas_range rows;
    int64_t pgas_global *charge;
    double pgas_global *potential, *next_potential;
    Pair pgas_global *field;
} Grid;

Grid grid_new(int side);
void grid_clear_charge(Grid *grid);
void grid_deposit(Grid *grid, Pair position);
int64_t grid_total_charge(const Grid *grid);
void grid_solve(Grid *grid, double particles_per_cell);
Pair grid_field_at(const Grid *grid, Pair position);

typedef struct { Pair position, velocity; } Particle;

/* Distributed by index, wherever they are in the square. */
typedef struct {
    pgas_range mine;
    Particle pgas_global *particles;
} Species;

Species species_new(size_t count, int side);
void species_deposit(const Species *species, Grid *grid);
void species_push(Species *species, const Grid *grid, double time_step);
Pair species_momentum(const Species *species);

#endif
