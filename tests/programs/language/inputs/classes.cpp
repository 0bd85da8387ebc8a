#include <pgas.h>

#include <cstdio>

namespace {
struct Tally {
    int pgas_global &count;
    ~Tally() { ++count; }
};

template <typename T> T sum(const T pgas_global *first, const T pgas_global *last) {
    T total{};
    for (; first != last; ++first) {
        if (*first < 0) throw total;
        total += *first;
    }
    return total;
}
} // namespace

inline long pgas_global visits = 40;

// Only compiled: the macros that name an element's type.
long own_first(long pgas_global *array) {
    pgas_all_prefix_sum(array, pgas_range_of(array, 0).end);
    pgas_all_free(pgas_all_alloc_like(array, 1));
    return *pgas_own_block(array);
}

extern "C" void classes(int pgas_global *numbers) {
    for (int i = 0; i < 8; i++) numbers[i] = i == 6 ? -1 : i;
    try {
        Tally tally{numbers[8]};
        auto twice = [&](int count) { return 2 * sum(numbers, numbers + count); };
        std::printf("%d ", twice(5));
        twice(8);
    } catch (int partial) {
        std::printf("%d %d %ld\n", partial, numbers[8], visits += 2);
    }
}
