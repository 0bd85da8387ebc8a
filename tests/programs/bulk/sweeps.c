// One-dimensional sweeps of another locale's block move in a few messages, whatever the counter.
// FLAGS: -O2
// FLAGS: -O3 -march=native
#include "../traffic.h"

enum { N = 90001 };

typedef struct { double x, y; int kind, spare; } Point;
typedef struct { Words data; size_t begin, end; } Vector;

KERNEL uint64_t forward(Words a, int begin, int end) {
    uint64_t sum = 0;
    for (int i = begin; i < end; i++) sum += a[i] * i; // REMARK: moved in bulk
    return sum;
}

KERNEL uint64_t backward(Words a, long begin, long end) {
    uint64_t sum = 0;
    for (long i = end - 1; i >= begin; i -= 3) sum = 3 * sum + a[i]; // REMARK: moved in bulk
    return sum;
}

KERNEL uint64_t by_pointer(Words p, Words end) {
    uint64_t sum = 0;
    while (p != end) sum ^= mix(*p++); // REMARK: moved in bulk
    return sum;
}

KERNEL uint64_t unsigned_stride(Words a, unsigned begin, unsigned end, unsigned step) {
    uint64_t sum = 0;
    for (unsigned i = begin; i < end; i += step) sum += a[i]; // REMARK: moved in bulk
    return sum;
}

KERNEL void smooth(const Vector *to, Words from) {
    Words data = to->data;
    for (size_t i = to->begin ? to->begin : 1, end = to->end; i < end && i + 1 < N; i++)
        data[i] = from[i - 1] + from[i] + from[i + 1]; // REMARK: moved in bulk
}

KERNEL void one_field(Point pgas_global *points, pgas_range range, double by) {
    for (size_t i = range.begin; i < range.end; i++) points[i].y += by * i; // REMARK: moved in bulk
}

KERNEL uint64_t guarded(Words a, long count) {
    uint64_t sum = 0;
    for (long i = -50; i < count + 50; i++)
        if (i >= 0 && i < count && i % 3) sum += a[i];
    return sum;
}

KERNEL void some(Words a, pgas_range range) {
    for (size_t i = range.begin; i < range.end; i++)
        if (mix(i) % 4 == 0) a[i] = i;
}

KERNEL uint64_t wraps(Words a, unsigned char first, int count) {
    uint64_t sum = 0;
    for (int i = 0; i < count; i++) sum = 3 * sum + a[(unsigned char)(first + i)];
    return sum;
}

int main(void) {
    Words a = numbers(N, 1000), b = numbers(N, 7);
    Point pgas_global *points = pgas_all_alloc(N, sizeof *points);
    pgas_range theirs = pgas_block(N, next_locale()), mine = pgas_block(N, pgas_here());
    WITHIN(8, show("forward", forward(a, theirs.begin, theirs.end)));
    WITHIN(8, show("backward", backward(a, theirs.begin, theirs.end)));
    WITHIN(8, show("pointer", by_pointer(a, a + N)));
    WITHIN(8, show("stride", unsigned_stride(a, theirs.begin, theirs.end, 5)));
    WITHIN(8, show("long stride", unsigned_stride(a, 0, N, 100)));
    WITHIN(2, smooth(&(Vector){b, mine.begin, mine.end}, a));
    WITHIN(24, smooth(&(Vector){a, theirs.begin, theirs.end}, b));
    show_all("smooth", a, N);
    // Another locale writes the neighbouring field meanwhile, so only what was written may go back.
    WITHIN(16, one_field(points, theirs, 0.5); for (size_t i = mine.begin; i < mine.end; i++) points[i].kind = i);
    show_all("field", points, 3 * N);
    WITHIN(24, show("guarded", guarded(a, N)));
    WITHIN(8, some(b, theirs));
    show_all("some", b, N);
    WITHIN(8, show("wraps", wraps(a + theirs.begin, 200, 1000)));
}
