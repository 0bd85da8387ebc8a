#include "cg.h"

enum { MOST_ITERATIONS = 200 };

void conjugate_gradient(const Matrix *a, const Vector *b, Vector *x, double tolerance) {
    Vector residual = vector_new(b->length), direction = vector_new(b->length), image = vector_new(b->length);
    vector_copy(&residual, b);
    vector_copy(&direction, b);
    double squared = vector_dot(b, b), goal = tolerance * tolerance * squared;
    for (int iteration = 0; iteration < MOST_ITERATIONS && squared > goal; iteration++) {
        matrix_apply(a, &direction, &image);
        double step = squared / vector_dot(&direction, &image), previous = squared;
        vector_combine(step, &direction, 1, x);
        vector_combine(-step, &image, 1, &residual);
        squared = vector_dot(&residual, &residual);
        vector_combine(1, &residual, squared / previous, &direction);
    }
    vector_free(&residual);
    vector_free(&direction);
    vector_free(&image);
}
