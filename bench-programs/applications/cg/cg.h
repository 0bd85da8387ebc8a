#ifndef CG_H
#define CG_H

#include <pgas.h>

typedef struct {
    size_t length;
    pgas_range mine;
    double pgas_global *data;
} Vector;

Vector vector_new(size_t length);
void vector_free(Vector *v);
void vector_copy(Vector *to, const Vector *from);
double vector_dot(const Vector *x, const Vector *y);
/* y = a x + b y */
void vector_combine(double a, const Vector *x, double b, Vector *y);

/* This locale's rows, in compressed sparse row form. */
typedef struct {
    pgas_range rows;
    size_t *row_start;
    int *column;
    double *value;
} Matrix;

/* Symmetric and positive definite, with columns all over the place. */
Matrix matrix_random(size_t order);
void matrix_apply(const Matrix *a, const Vector *x, Vector *y);

/* Solves a x = b, starting from x = 0. */
void conjugate_gradient(const Matrix *a, const Vector *b, Vector *x, double tolerance);

#endif
