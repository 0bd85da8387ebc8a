/* Solves a sparse linear system whose solution is known by conjugate gradients. */
#include <math.h>
#include "../check.h"
#include "cg.h"
#include "workload.h"

int main(int argc, char **argv) {
    size_t n = problem_size(argc, argv, 300000);
    Matrix a = matrix_random(n);
    Vector exact = vector_new(n), b = vector_new(n), x = vector_new(n);
    for (size_t i = exact.mine.begin; i < exact.mine.end; i++) exact.data[i] = 1 + scramble(i) % 100 / 100.0;
    matrix_apply(&a, &exact, &b);

    double start = pgas_time();
    conjugate_gradient(&a, &b, &x, 1e-9);
    double seconds = pgas_time() - start;

    uint64_t checksum = 0;
    for (size_t i = x.mine.begin; i < x.mine.end; i++) {
        check(fabs(x.data[i] - exact.data[i]) < 1e-5, "the solution is the known one");
        checksum += digest(i, x.data[i]);
    }
    report(pgas_here(), pgas_sum(checksum), seconds);
}
