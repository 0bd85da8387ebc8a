#include "cg.h"
#include "workload.h"

/* Row i is coupled to i * p and to i / p modulo the order, for each of these primes, which makes it symmetric. */
static const long primes[] = {1000003, 15485863, 32452843, 49979687, 86028121};
enum { PRIMES = sizeof primes / sizeof *primes, PER_ROW = 2 * PRIMES + 1 };

static long inverse(long a, long modulus) {
    long r = modulus, next_r = a % modulus, t = 0, next_t = 1;
    while (next_r) {
        long quotient = r / next_r, new_r = r - quotient * next_r, new_t = t - quotient * next_t;
        r = next_r, next_r = new_r;
        t = next_t, next_t = new_t;
    }
    return t < 0 ? t + modulus : t;
}

Matrix matrix_random(size_t order) {
    Matrix a = {.rows = pgas_block(order, pgas_here())};
    size_t rows = a.rows.end - a.rows.begin, k = 0;
    a.row_start = calloc(rows + 1, sizeof *a.row_start);
    a.column = malloc(rows * PER_ROW * sizeof *a.column);
    a.value = malloc(rows * PER_ROW * sizeof *a.value);
    long factors[2 * PRIMES];
    for (int p = 0; p < PRIMES; p++) {
        factors[2 * p] = primes[p];
        factors[2 * p + 1] = inverse(primes[p], order);
    }
    for (size_t i = a.rows.begin; i < a.rows.end; i++) {
        double diagonal = 1;
        for (int f = 0; f < 2 * PRIMES; f++) {
            size_t j = i * factors[f] % order;
            double weight = scramble(i + j) % 8 / 8.0;
            if (j == i || weight == 0) continue;
            a.column[k] = j;
            a.value[k++] = -weight;
            diagonal += weight;
        }
        a.column[k] = i;
        a.value[k++] = diagonal;
        a.row_start[i - a.rows.begin + 1] = k;
    }
    return a;
}

void matrix_apply(const Matrix *a, const Vector *x, Vector *y) {
    pgas_barrier();
    for (size_t i = a->rows.begin; i < a->rows.end; i++) {
        size_t row = i - a->rows.begin;
        y->data[i] = 0;
        for (size_t k = a->row_start[row]; k < a->row_start[row + 1]; k++)
            y->data[i] += a->value[k] * x->data[a->column[k]];
    }
    pgas_barrier();
}
