/* Solves a system with the matrix in a Matrix Market file, by conjugate gradients with Jacobi's preconditioner.
 * The right-hand side is all ones.
 *
 *     solver FILE        or, for a made-up matrix with that many rows,        solver SIZE */
#include <math.h>
#include "solver.h"

static const double TOLERANCE = 1e-10;

typedef double pgas_global *Vector;

static Vector vector_new(const Matrix *a) {
    Vector v = pgas_all_alloc_like(a->rows, sizeof *v);
    if (!v) give_up("a vector", strerror(errno));
    return v;
}

/* y = A x. Gives the dot product of x and y. */
static double apply(Matrix a, Vector x, Vector y) {
    double dot = 0;
    pgas_barrier();
    pgas_forall(i, 0, a.order, &y[i]) {
        double sum = 0;
        for (size_t k = a.rows[i].begin, end = a.rows[i].end; k < end; k++) sum += a.values[k] * x[a.columns[k]];
        y[i] = sum;
        dot += x[i] * sum;
    }
    return pgas_sum(dot);
}

/* Starts from x = 0. Gives the number of iterations, or 0 if the matrix proves unfit. */
static size_t solve(Matrix a, Vector x) {
    Vector residual = vector_new(&a), direction = vector_new(&a), image = vector_new(&a);
    size_t n = a.order;
    double weighted = 0;
    pgas_forall(i, 0, n, &x[i]) {
        residual[i] = 1;
        weighted += direction[i] = a.rows[i].diagonal > 0 ? 1 / a.rows[i].diagonal : NAN;
    }
    weighted = pgas_sum(weighted);
    for (size_t iteration = 1; iteration <= 10 * n + 100; iteration++) {
        double step = weighted / apply(a, direction, image), next = 0, squared = 0;
        if (!(step > 0 && isfinite(step))) break;
        pgas_forall(i, 0, n, &x[i]) {
            x[i] += step * direction[i];
            residual[i] -= step * image[i];
            next += residual[i] * residual[i] / a.rows[i].diagonal;
            squared += residual[i] * residual[i];
        }
        double sums[] = {next, squared};
        pgas_sum_each(sums, 2);
        if (sums[1] <= TOLERANCE * TOLERANCE * n) return iteration;
        double kept = sums[0] / weighted;
        pgas_forall(i, 0, n, &x[i]) direction[i] = residual[i] / a.rows[i].diagonal + kept * direction[i];
        weighted = sums[0];
    }
    return 0;
}

static Matrix load(int argc, char **argv) {
    size_t order = problem_size(argc, argv, 300000);
    if (argc == 2 && !is_size(argv[1])) {
        Text text = text_read(argv[1]);
        Listing listing = read_market(&text);
        pgas_all_free(text.bytes);
        return assemble(listing);
    }
    if (argc > 2 || order == 0 || order > UINT32_MAX) give_up("usage", "solver FILE|SIZE");
    Matrix a = assemble(make_up_matrix(order));
    /* Else the solution would be all ones, and found at once. */
    pgas_forall(i, 0, order, &a.rows[i])
        for (size_t k = a.rows[i].begin; k < a.rows[i].end; k++)
            if (a.columns[k] == i) a.values[k] = a.rows[i].diagonal += scramble(i) % 8 / 8.0;
    return a;
}

int main(int argc, char **argv) {
    Matrix a = load(argc, argv);
    Vector x = vector_new(&a), image = vector_new(&a);

    double start = pgas_time();
    size_t iterations = solve(a, x);
    double seconds = pgas_time() - start;
    if (!iterations) give_up(argc > 1 ? argv[1] : "solver", "the matrix is not symmetric and positive definite");

    apply(a, x, image);
    double worst = 0, sum = 0;
    uint64_t checksum = 0;
    pgas_forall(i, 0, a.order, &x[i]) {
        worst = fmax(worst, fabs(image[i] - 1));
        sum += x[i];
        checksum += digest(i, x[i]);
    }
    worst = pgas_max(worst), sum = pgas_sum(sum);
    if (pgas_here() == 0)
        printf("rows %zu\nentries %zu\niterations %zu\nresidual %.1e\nsum %.9g\n", a.order, a.count, iterations, worst, sum);
    report(pgas_here(), pgas_sum(checksum), seconds);
}
