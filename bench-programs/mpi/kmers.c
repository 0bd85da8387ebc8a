/* Buckets the k-mers of each piece of the made-up file by owner; the owner counts them. */
#include "applications/kmers/fasta.h"
#include "applications/kmers/table.h"
#include "peer.h"

static buckets filled;
static uint64_t *out;

static void bucket(uint64_t kmer) {
    uint64_t key = key_of(kmer);
    int owner = owner_of(key, ranks);
    out[owner * BATCH + filled.sent[owner]++] = key;
}

int main(int argc, char **argv) {
    peer_start();
    size_t n = problem_size(argc, argv, 1 << 24), capacity = slots_for(n, USUAL_K, ranks);
    range mine = block_of(n, rank);
    size_t length = mine.end - mine.begin, halo = n - mine.end < READ_BYTES ? n - mine.end : READ_BYTES;
    char *text = touched(length + halo, 1);
    for (size_t i = 0; i < length + halo; i++) text[i] = made_up_byte(mine.begin + i, n);
    Slot *slots = touched(capacity, sizeof *slots);
    uint64_t *in = touched(ranks * BATCH, sizeof *in);
    out = touched(ranks * BATCH, sizeof *out);
    size_t column = mine.begin % READ_BYTES, piece = BATCH - LONGEST_K;
    Scanner scanner = {.k = USUAL_K, .place = column == 0 ? LINE_START : column < READ_HEADER ? HEADER : SEQUENCE};

    double start = peer_clock();
    for (size_t from = 0; from < block_length(n); from += piece) {
        filled = empty_buckets();
        if (from < length) scan(&scanner, text + from, length - from < piece ? length - from : piece, bucket);
        if (from < length && length - from <= piece)
            for (int at = 0, beyond = 0; at < halo && scan_beyond(&scanner, text[length + at], &beyond, bucket);) at++;
        exchange(&filled, out, in, MPI_UINT64_T);
        for (int r = 0; r < ranks; r++)
            for (int i = 0; i < filled.received[r]; i++) {
                prefetch(&slots[first_slot(in[r * BATCH + i + AHEAD], capacity)]);
                uint64_t key = in[r * BATCH + i];
                tally(slots, capacity, first_slot(key, capacity), key);
            }
    }
    double seconds = peer_clock() - start;

    uint64_t checksum = 0;
    for (size_t i = 0; i < capacity; i++) checksum += slot_digest(slots[i]);
    peer_finish(checksum, seconds);
}
