/* Finds the k-mers in a piece of a FASTA file. The counter and its MPI peer share this. */
#ifndef FASTA_H
#define FASTA_H

#include <stdbool.h>
#include "workload.h"

enum { USUAL_K = 21, LONGEST_K = 31 };

typedef enum { LINE_START, HEADER, SEQUENCE } Place;

typedef struct {
    int k;
    Place place;
    /* The last bases, two bits each, as read and on the other strand; and how many of them count. */
    uint64_t forward, reverse;
    size_t bases;
} Scanner;

/* 1 to 4 are the bases. */
enum { INVALID, GAP = 5, BLANK, NEWLINE };

static const unsigned char meanings[256] = {
#define LETTER(capital, meaning) [capital] = meaning, [capital + 'a' - 'A'] = meaning
    LETTER('A', 1), LETTER('C', 2), LETTER('G', 3), LETTER('T', 4), LETTER('U', 4),
    LETTER('N', GAP), LETTER('X', GAP), LETTER('R', GAP), LETTER('Y', GAP), LETTER('K', GAP), LETTER('M', GAP),
    LETTER('S', GAP), LETTER('W', GAP), LETTER('B', GAP), LETTER('D', GAP), LETTER('H', GAP), LETTER('V', GAP),
#undef LETTER
    ['-'] = GAP, ['.'] = GAP, ['*'] = GAP, [' '] = BLANK, ['\t'] = BLANK, ['\r'] = BLANK, ['\n'] = NEWLINE,
};

/* Where a line that starts with this byte goes on. An old-style comment counts as a header. */
static inline Place place_after(char first) {
    return first == '\n' ? LINE_START : first == '>' || first == ';' ? HEADER : SEQUENCE;
}

/* Emits each k-mer that ends in these bytes, as the lesser of its two strands. Gives how many bytes are valid. */
__attribute__((always_inline)) static inline size_t scan(Scanner *scanner, const char *bytes, size_t length,
                                                         void (*emit)(uint64_t)) {
    Scanner s = *scanner;
    uint64_t mask = ((uint64_t)1 << 2 * s.k) - 1;
    size_t i = 0;
    for (; i < length; i++) {
        uint64_t meaning = meanings[(unsigned char)bytes[i]];
        if (s.place == LINE_START) s.place = place_after(bytes[i]);
        if (meaning == NEWLINE) {
            s.place = LINE_START;
        } else if (s.place == HEADER || meaning == GAP) {
            s.bases = 0;
        } else if (meaning == INVALID) {
            break;
        } else if (meaning != BLANK) {
            s.forward = (s.forward << 2 | (meaning - 1)) & mask;
            s.reverse = s.reverse >> 2 | (4 - meaning) << 2 * (s.k - 1);
            if (++s.bases >= (size_t)s.k) emit(s.forward < s.reverse ? s.forward : s.reverse);
        }
    }
    *scanner = s;
    return i;
}

/* Scans one byte beyond a locale's block. Gives whether a k-mer that starts in the block may still be to come;
 * `beyond` counts the bases so far. */
static inline bool scan_beyond(Scanner *scanner, char byte, int *beyond, void (*emit)(uint64_t)) {
    size_t before = scanner->bases;
    if (before == 0 || *beyond == scanner->k - 1 || !scan(scanner, &byte, 1, emit)) return false;
    *beyond += scanner->bases > before;
    return true;
}

/* A made-up file: reads of 150 bases that cover a random genome eight times. */
enum { READ_HEADER = 6, READ_BYTES = READ_HEADER + 151 };

static inline char made_up_byte(size_t at, size_t length) {
    size_t read = at / READ_BYTES, column = at % READ_BYTES;
    if (column < READ_HEADER) return ">read\n"[column];
    return column == READ_BYTES - 1 ? '\n' : "ACGT"[scramble(scramble(~read) % (length / 8 + 1) + column) % 4];
}

#endif
