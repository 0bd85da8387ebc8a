#include "solver.h"

/* A graph's Laplacian plus the identity. Edges end mostly at low numbers, so the first rows are the longest. */
Listing make_up_matrix(size_t order) {
    enum { EDGES = 4 };
    pgas_range mine = pgas_block(order, pgas_here());
    Listing listing = {order, 0, or_stop(calloc((4 * EDGES + 1) * (mine.end - mine.begin) + 1, sizeof(Entry)))};
    for (uint32_t i = mine.begin; i < mine.end; i++) {
        listing.entries[listing.count++] = (Entry){i, i, 1};
        for (uint64_t edge = EDGES * (uint64_t)i; edge < EDGES * (i + (uint64_t)1); edge++) {
            uint32_t j = scramble(edge) % (scramble(~edge) % order + 1);
            Entry entries[] = {{i, j, -1}, {j, i, -1}, {i, i, 1}, {j, j, 1}};
            for (int k = 0; k < 4; k++) listing.entries[listing.count++] = entries[k];
        }
    }
    return listing;
}

static int by_place(const void *left, const void *right) {
    const Entry *a = left, *b = right;
    return a->row != b->row ? (a->row > b->row) - (a->row < b->row) : (a->column > b->column) - (a->column < b->column);
}

/* The first of the sorted entries that is in this row or a later one. */
static size_t row_start(const Entry pgas_global *entries, size_t count, size_t row) {
    size_t low = 0, high = count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (entries[middle].row < row) low = middle + 1;
        else high = middle;
    }
    return low;
}

/* A locale starts with the row that holds its first sorted entry. */
static size_t first_row(const Entry pgas_global *entries, size_t count, size_t order, int locale) {
    size_t first = pgas_block(count, locale).begin;
    return locale == 0 ? 0 : first < count ? entries[first].row : order;
}

Matrix assemble(Listing listing) {
    size_t listed = pgas_sum(listing.count), order = listing.order;
    Entry pgas_global *sorted = pgas_all_alloc(listed, sizeof *sorted);
    if (!sorted) give_up("the matrix", strerror(errno));
    memcpy(sorted + pgas_prefix_sum(listing.count), listing.entries, listing.count * sizeof *sorted);
    free(listing.entries);
    pgas_all_sort(sorted, listed, sizeof *sorted, by_place);

    pgas_range rows = {first_row(sorted, listed, order, pgas_here()), first_row(sorted, listed, order, pgas_here() + 1)};
    size_t begin = row_start(sorted, listed, rows.begin), end = row_start(sorted, listed, rows.end), count = 0;
    Entry *mine = or_stop(calloc(end - begin + 1, sizeof *mine));
    /* Entries in the same place add up. */
    for (size_t k = begin; k < end; k++) {
        Entry entry = sorted[k];
        if (count > 0 && by_place(&mine[count - 1], &entry) == 0) mine[count - 1].value += entry.value;
        else mine[count++] = entry;
    }
    pgas_all_free(sorted);

    Matrix a = {order, pgas_sum(count)};
    a.rows = pgas_all_alloc_blocks(rows.end - rows.begin, sizeof *a.rows);
    a.values = pgas_all_alloc_blocks(count, sizeof *a.values);
    a.columns = a.values ? pgas_all_alloc_like(a.values, sizeof *a.columns) : NULL;
    if (!a.rows || !a.columns) give_up("the matrix", strerror(ENOMEM));
    size_t first = pgas_range_of(a.values, pgas_here()).begin, k = 0;
    pgas_forall(i, 0, order, &a.rows[i]) {
        a.rows[i].begin = first + k;
        for (; k < count && mine[k].row == i; k++) {
            a.columns[first + k] = mine[k].column;
            a.values[first + k] = mine[k].value;
            if (mine[k].column == i) a.rows[i].diagonal = mine[k].value;
        }
        a.rows[i].end = first + k;
    }
    free(mine);
    return a;
}
