/* Counts the k-mers of a FASTA file in a distributed hash table, by a remote call for each.
 *
 *     kmers FILE [K]        or, for a made-up file of that many bytes,        kmers SIZE [K] */
#include "../text.h"
#include "fasta.h"
#include "table.h"

static Slot pgas_global *table;
static Slot *own_slots;
static size_t capacity, own_first;
static int locales;

typedef struct { Slot pgas_global *slot; uint64_t key; } Sighting;

static void count_here(const void *payload, size_t bytes, void *result) {
    const Sighting *seen = payload;
    tally(own_slots, capacity, seen->slot - table - own_first, seen->key);
}

static void count(uint64_t kmer) {
    uint64_t key = key_of(kmer);
    int owner = owner_of(key, locales);
    Sighting seen = {&table[owner * capacity + first_slot(key, capacity)], key};
    pgas_on_async(owner, count_here, &seen, sizeof seen);
}

static Text made_up_text(size_t length) {
    Text text = text_new("the made-up file", length);
    pgas_forall(i, 0, length, &text.bytes[i]) text.bytes[i] = made_up_byte(i, length);
    pgas_barrier();
    return text;
}

/* Collective. What kind of line this locale's block starts in, which may have begun many blocks before. */
static Place first_place(const Text *text) {
    pgas_range mine = pgas_range_of(text->bytes, pgas_here());
    long last_start = 0, last_starts[locales];
    for (size_t at = mine.end; at > mine.begin && !last_start; at--)
        if (text->bytes[at - 1] == '\n') last_start = at;
    pgas_all_gather(&last_start, sizeof last_start, last_starts);
    size_t start = 0;
    for (int locale = 0; locale < pgas_here(); locale++) start = last_starts[locale] ? last_starts[locale] : start;
    return start == mine.begin ? LINE_START : place_after(text->bytes[start]);
}

static void check_first_header(Text *text) {
    size_t at = 0, line = 1;
    for (; at < text->length && meanings[(unsigned char)text->bytes[at]] >= BLANK; at++) line += text->bytes[at] == '\n';
    if (at < text->length && place_after(text->bytes[at]) != HEADER)
        text_fault(text, line, "a FASTA file starts with a header, such as >name");
}

static void count_block(Text *text, Scanner scanner, size_t first_line) {
    pgas_range mine = pgas_range_of(text->bytes, pgas_here());
    const char *block = pgas_own_block(text->bytes);
    size_t valid = scan(&scanner, block, mine.end - mine.begin, count);
    if (valid < mine.end - mine.begin) {
        unsigned char byte = block[valid];
        size_t line = first_line + count_lines(block, valid);
        if (byte > ' ' && byte < 127) text_fault(text, line, "'%c' is no nucleotide", byte);
        else text_fault(text, line, "the byte 0x%02x is no nucleotide", byte);
        return;
    }
    int beyond = 0;
    for (size_t at = mine.end; at < text->length && scan_beyond(&scanner, text->bytes[at], &beyond, count);) at++;
}

int main(int argc, char **argv) {
    locales = pgas_locales();
    long k = argc < 3 ? USUAL_K : is_size(argv[2]) ? strtol(argv[2], NULL, 10) : 0;
    if (argc > 3 || k < 1 || k > LONGEST_K) give_up("usage", "kmers FILE|SIZE [K], with K from 1 to 31");
    Text text = argc > 1 && !is_size(argv[1]) ? text_read(argv[1]) : made_up_text(problem_size(argc, argv, 1 << 24));
    if (pgas_here() == 0) check_first_header(&text);
    text_check(&text);
    size_t first_line = text_first_line(&text);

    capacity = slots_for(text.length, k, locales);
    table = pgas_all_alloc_blocks(capacity, sizeof *table);
    if (!table) give_up("the table of k-mers", strerror(errno));
    own_slots = pgas_own_block(table);
    own_first = pgas_range_of(table, pgas_here()).begin;
    pgas_barrier();

    double start = pgas_time();
    count_block(&text, (Scanner){.k = k, .place = first_place(&text)}, first_line);
    pgas_barrier();
    double seconds = pgas_time() - start;
    text_check(&text);

    uint64_t total = 0, distinct = 0, most = 0, checksum = 0;
    pgas_forall(i, 0, capacity * locales, &table[i]) {
        total += table[i].count;
        distinct += table[i].count > 0;
        most = table[i].count > most ? table[i].count : most;
        checksum += slot_digest(table[i]);
    }
    total = pgas_sum(total), distinct = pgas_sum(distinct), most = pgas_max(most);
    if (pgas_here() == 0) printf("total %" PRIu64 "\ndistinct %" PRIu64 "\nmost %" PRIu64 "\n", total, distinct, most);
    report(pgas_here(), pgas_sum(checksum), seconds);
}
