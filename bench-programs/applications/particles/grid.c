#include "plasma.h"

enum { RELAXATION_SWEEPS = 4 };

Grid grid_new(int side) {
    Grid grid = {.side = side, .rows = pgas_block(side, pgas_here())};
    grid.charge = pgas_all_alloc(side, side * sizeof *grid.charge);
    grid.potential = pgas_all_alloc(side, side * sizeof *grid.potential);
    grid.next_potential = pgas_all_alloc(side, side * sizeof *grid.next_potential);
    grid.field = pgas_all_alloc(side, side * sizeof *grid.field);
    return grid;
}

/* Either coordinate may be one step outside the square. */
static size_t cell(const Grid *grid, int row, int column) {
    int side = grid->side;
    row = row < 0 ? side - 1 : row == side ? 0 : row;
    column = column < 0 ? side - 1 : column == side ? 0 : column;
    return (size_t)row * side + column;
}

void grid_clear_charge(Grid *grid) {
    for (size_t i = grid->rows.begin * grid->side; i < grid->rows.end * grid->side; i++) grid->charge[i] = 0;
    pgas_barrier();
}

static void add_charge(Grid *grid, int row, int column, int64_t units) {
    __atomic_fetch_add(&grid->charge[cell(grid, row, column)], units, __ATOMIC_RELAXED);
}

void grid_deposit(Grid *grid, Pair position) {
    int row = position.y, column = position.x;
    int64_t lower = (position.y - row) * UNITS_PER_PARTICLE, upper = UNITS_PER_PARTICLE - lower;
    int64_t lower_right = (position.x - column) * lower, upper_right = (position.x - column) * upper;
    add_charge(grid, row, column, upper - upper_right);
    add_charge(grid, row, column + 1, upper_right);
    add_charge(grid, row + 1, column, lower - lower_right);
    add_charge(grid, row + 1, column + 1, lower_right);
}

int64_t grid_total_charge(const Grid *grid) {
    int64_t sum = 0;
    for (size_t i = grid->rows.begin * grid->side; i < grid->rows.end * grid->side; i++) sum += grid->charge[i];
    return pgas_sum(sum);
}

static void relax(Grid *grid, double particles_per_cell) {
    double pgas_global *old = grid->potential;
    for (int i = grid->rows.begin; i < (int)grid->rows.end; i++)
        for (int j = 0; j < grid->side; j++) {
            double density = grid->charge[cell(grid, i, j)] / (particles_per_cell * UNITS_PER_PARTICLE) - 1;
            grid->next_potential[cell(grid, i, j)] =
                0.25 * (old[cell(grid, i - 1, j)] + old[cell(grid, i + 1, j)] + old[cell(grid, i, j - 1)] +
                        old[cell(grid, i, j + 1)] + density);
        }
    grid->potential = grid->next_potential;
    grid->next_potential = old;
    pgas_barrier();
}

/* A few Jacobi sweeps from the last step's potential, against a uniform background of opposite charge. */
void grid_solve(Grid *grid, double particles_per_cell) {
    for (int sweep = 0; sweep < RELAXATION_SWEEPS; sweep++) relax(grid, particles_per_cell);
    for (int i = grid->rows.begin; i < (int)grid->rows.end; i++)
        for (int j = 0; j < grid->side; j++) {
            Pair pgas_global *field = &grid->field[cell(grid, i, j)];
            field->x = (grid->potential[cell(grid, i, j - 1)] - grid->potential[cell(grid, i, j + 1)]) / 2;
            field->y = (grid->potential[cell(grid, i - 1, j)] - grid->potential[cell(grid, i + 1, j)]) / 2;
        }
    pgas_barrier();
}

Pair grid_field_at(const Grid *grid, Pair position) {
    int row = position.y, column = position.x;
    double down = position.y - row, right = position.x - column;
    Pair sum = {0, 0};
    for (int i = 0; i < 2; i++)
        for (int j = 0; j < 2; j++) {
            double weight = (i ? down : 1 - down) * (j ? right : 1 - right);
            Pair corner = grid->field[cell(grid, row + i, column + j)];
            sum.x += weight * corner.x;
            sum.y += weight * corner.y;
        }
    return sum;
}
