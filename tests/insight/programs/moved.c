// Accesses that LLVM moves, merges, copies or rewrites. A SAYS comment gives the start of each
// remark on its line, in order. No other line may have one.
#include <pgas.h>
#include <string.h>

struct pair {
    long a, b;
};

double hoisted(double pgas_global *scale, double pgas_global *shift, const float *x, int n) {
    double sum = 0;
    for (int i = 0; i < n; i++) {
        sum += x[i];
        sum *= *scale; // SAYS: load left as one message an access: it has been taken out of its loop
        if (sum > 100) sum = 0;
        sum += *shift; // SAYS: load left
    }
    return sum;
}

void kept_in_a_register(long pgas_global *total, const int *x, int n) {
    for (int i = 0; i < n; i++) {
        long value = x[i];
        value *= value;
        *total += value; // SAYS: load left, store left
    }
}

void merged(long pgas_global *p, int which, long x) {
    if (which)
        *p = x * 3; // SAYS: store
    else
        *p = x / 7; // SAYS: store
}

long repeated(long pgas_global *p, long pgas_global *q, int i) {
    long first = p[i];   // SAYS: load left
    return first * p[i]; // SAYS: load removed
}

void unrolled(long pgas_global *p, long x) {
    for (int i = 0; i < 4; i++) p[i] = x + i; // SAYS: store
}

void idiom(long pgas_global *p, int n) {
    for (int i = 0; i < n; i++) p[i] = 0; // SAYS: store moved in bulk
}

void swapped(struct pair pgas_global *to, struct pair pgas_global *from) {
    *to = *from; // SAYS: copy
}

void copied(char pgas_global *to, const char *from, size_t bytes) {
    memcpy(to, from, bytes); // SAYS: copy moved in bulk
}

void unswitched(long pgas_global *a, int n, int mode) {
    for (int i = 0; i < n; i++) {
        long x = a[i]; // SAYS: load moved in bulk
        if (mode) x *= x;
        a[i] = x + 1; // SAYS: store moved in bulk
    }
}
