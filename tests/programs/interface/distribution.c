// OUTPUT: ok
#include "inputs/test.h"

int main(void) {
    size_t mine = HERE % 2 ? 0 : 10 + 1000 * HERE, first = pgas_prefix_sum(mine), n = pgas_sum(mine);
    long pgas_global *a = pgas_all_alloc_blocks(mine, sizeof *a);
    char pgas_global(*names)[3] = pgas_all_alloc_like(a, sizeof *names);
    pgas_range range = pgas_range_of(a, HERE), same = pgas_range_of(names, HERE);
    assert(range.begin == first && range.end == first + mine && !memcmp(&range, &same, sizeof range));
    assert(pgas_range_of(a + 4, 0).end == 6);
    long *own = pgas_own_block(a);
    char(*own_names)[3] = pgas_own_block(names);
    assert(own && (mine == 0 || (long pgas_global *)own == a + first));
    for (size_t k = 0; k < mine; k++) own[k] = first + k, own_names[k][2] = HERE;
    pgas_barrier();
    for (size_t i = 0; i < n; i++) assert(a[i] == (long)i && names[i][2] == pgas_locale_of(a + i));

    for (int layout = 0; layout < LAYOUTS; layout++)
        for (size_t count = 0; count < 30000; count = 7 * count + 5) {
            int pgas_global *model = laid_out(layout, count, sizeof *model);
            double pgas_global *like = pgas_all_alloc_like(model, sizeof *like);
            for (size_t i = 0; i < count; i++) {
                assert(pgas_locale_of(model + i) == pgas_locale_of(like + i));
                assert(layout != 3 || pgas_locale_of(model + i) == (int)(i / 7 % LOCALES));
            }
            /* The next locale's elements, so that loops cross nodes in every layout. */
            size_t from = count * NEXT / LOCALES, to = count * (NEXT + 1) / LOCALES;
            if (count < 3000 || layout != 2) {
                for (size_t i = from; i < to; i++) like[i] = model[i] + i;
                pgas_barrier();
                for (size_t i = 0; i < count; i++) assert(like[i] == i);
            }
            pgas_all_free(model);
            pgas_all_free(like);
        }

    errno = 0;
    assert(!pgas_all_alloc_blocks(HERE == 0 ? SIZE_MAX / 2 : 1, 8) && errno == ENOMEM);
    assert(!pgas_all_alloc_cyclic(SIZE_MAX / 2, 8, 4) && !pgas_all_alloc_like(a, SIZE_MAX / 2));
    long pgas_global *one_block = pgas_all_alloc_cyclic(10, 8, SIZE_MAX);
    assert(pgas_locale_of(one_block + 9) == 0);
    return ok();
}
