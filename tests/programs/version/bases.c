// A base or a bound in a struct leaves the loop, unless a wide store may change it through a cast.
#include "../traffic.h"

enum { N = 40000 };

typedef struct { uint64_t begin, end; Words data; } Vector;

KERNEL void number(const Vector *v) {
    for (size_t i = v->begin; i < v->end; i++) v->data[i] = i; // REMARK: moved in bulk
}

/* Only the inner loop has a bound that a wide store might change. */
KERNEL void by_rows(Words data, const size_t *first, size_t rows) {
    for (size_t row = 0; row < rows; row++)
        for (size_t k = first[row]; k < first[row + 1]; k++) data[k] += row; // REMARK: moved in bulk
}

int main(void) {
    pgas_range theirs = pgas_block(N, next_locale());
    Vector whole = {theirs.begin, theirs.end, numbers(N, 10)};
    WITHIN(8, number(&whole));
    size_t starts[1001];
    for (size_t row = 0; row <= 1000; row++) starts[row] = theirs.begin + 7 * row;
    WITHIN(24, by_rows(whole.data, starts, 1000));
    show_all("whole", whole.data, N);

    // The loop's second store is to its own bound.
    Vector self = {0, 2};
    uint64_t *volatile first = &self.begin;
    self.data = (Words)first;
    number(&self);
    struct { Vector v; uint64_t after[4]; } longer = {{1, 6}};
    first = &longer.v.begin;
    longer.v.data = (Words)first;
    number(&longer.v);
    show("self", 10 * self.end + longer.v.end + longer.after[0]);
}
