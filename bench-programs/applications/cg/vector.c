#include "cg.h"

Vector vector_new(size_t length) {
    return (Vector){length, pgas_block(length, pgas_here()), pgas_all_alloc(length, sizeof(double))};
}

void vector_free(Vector *v) { pgas_all_free(v->data); }

void vector_copy(Vector *to, const Vector *from) {
    for (size_t i = to->mine.begin; i < to->mine.end; i++) to->data[i] = from->data[i];
}

double vector_dot(const Vector *x, const Vector *y) {
    double sum = 0;
    for (size_t i = x->mine.begin; i < x->mine.end; i++) sum += x->data[i] * y->data[i];
    return pgas_sum(sum);
}

void vector_combine(double a, const Vector *x, double b, Vector *y) {
    for (size_t i = y->mine.begin; i < y->mine.end; i++) y->data[i] = a * x->data[i] + b * y->data[i];
}
