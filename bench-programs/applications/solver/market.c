/* Reads the coordinate format of Matrix Market. Each locale parses the lines that start in its block. */
#include <ctype.h>
#include <math.h>
#include <strings.h>
#include "solver.h"

typedef struct {
    bool is_pattern, is_symmetric;
    size_t order, count;
    /* Where the entries start. */
    size_t offset, line;
} Header;

/* A private copy of the text from `begin` to the end of the line that holds `last`, which ends with a newline. */
static char *copy_lines(const Text *text, size_t begin, size_t last, size_t *length) {
    while (last < text->length && text->bytes[last] != '\n') last++;
    *length = last - begin + 1;
    char *copy = or_stop(calloc(*length + 1, 1));
    memcpy(copy, text->bytes + begin, last - begin);
    copy[last - begin] = '\n';
    return copy;
}

static bool is_blank(char byte) { return byte == ' ' || byte == '\t' || byte == '\r'; }

static const char *skip_blanks(const char *at) {
    while (is_blank(*at)) at++;
    return at;
}

static bool holds_data(const char *line) { return *skip_blanks(line) != '\n' && *skip_blanks(line) != '%'; }

static bool take_count(const char **at, size_t *count) {
    char *end;
    if (!isdigit((unsigned char)*(*at = skip_blanks(*at)))) return false;
    *count = strtoull(*at, &end, 10);
    *at = end;
    return is_blank(*end) || *end == '\n';
}

static bool take_value(const char **at, double *value) {
    char *end;
    if (isspace((unsigned char)*(*at = skip_blanks(*at)))) return false;
    *value = strtod(*at, &end);
    bool is_number = end > *at && isfinite(*value);
    *at = end;
    return is_number;
}

static void parse_banner(Text *text, const char *line, Header *header) {
    char format[16], field[16], symmetry[16];
    if (strncasecmp(line, "%%MatrixMarket", 14) || sscanf(line + 14, "%*s %15s %15s %15s", format, field, symmetry) != 3) {
        text_fault(text, 1, "expected %%%%MatrixMarket matrix coordinate real symmetric, or the like");
        return;
    }
    header->is_pattern = !strcasecmp(field, "pattern");
    header->is_symmetric = !strcasecmp(symmetry, "symmetric");
    if (strcasecmp(format, "coordinate")) text_fault(text, 1, "the format must be coordinate, not %s", format);
    if (!header->is_pattern && strcasecmp(field, "real") && strcasecmp(field, "double") && strcasecmp(field, "integer"))
        text_fault(text, 1, "the values must be real, integer or a pattern, not %s", field);
    if (!header->is_symmetric && strcasecmp(symmetry, "general"))
        text_fault(text, 1, "the matrix must be symmetric or general, not %s", symmetry);
}

static void parse_sizes(Text *text, const char *line, Header *header) {
    size_t columns;
    if (!take_count(&line, &header->order) || !take_count(&line, &columns) || !take_count(&line, &header->count) ||
        *skip_blanks(line) != '\n')
        text_fault(text, header->line, "expected the numbers of rows, columns and entries");
    else if (columns != header->order)
        text_fault(text, header->line, "the matrix is not square");
    else if (columns == 0 || columns > UINT32_MAX)
        text_fault(text, header->line, "the matrix must have from 1 to %" PRIu32 " rows", UINT32_MAX);
    else if (header->count < columns)
        text_fault(text, header->line, "there are too few entries to fill the diagonal");
}

static Header read_header(Text *text) {
    Header header = {0};
    for (bool has_sizes = false; !has_sizes && !text->bad_line;) {
        if (header.line > 0 && header.offset >= text->length) {
            text_fault(text, header.line, "the file ends before the size of the matrix");
            break;
        }
        size_t length;
        char *line = copy_lines(text, header.offset, header.offset, &length);
        header.offset += length;
        if (++header.line == 1) parse_banner(text, line, &header);
        else if ((has_sizes = holds_data(line))) parse_sizes(text, line, &header);
        free(line);
    }
    return header;
}

static void parse_entry(Text *text, const Header *header, const char *at, size_t line, Listing *listing) {
    size_t row, column;
    double value = 1;
    if (!take_count(&at, &row) || !take_count(&at, &column) || (!header->is_pattern && !take_value(&at, &value)) ||
        *skip_blanks(at) != '\n') {
        text_fault(text, line, header->is_pattern ? "expected a row and a column" : "expected a row, a column and a value");
    } else if (row - 1 >= header->order || column - 1 >= header->order) {
        text_fault(text, line, "row %zu, column %zu is outside the matrix", row, column);
    } else {
        listing->entries[listing->count++] = (Entry){row - 1, column - 1, value};
        if (header->is_symmetric && row != column) listing->entries[listing->count++] = (Entry){column - 1, row - 1, value};
    }
}

static const char *next_line(const char *line, const char *end) { return (const char *)memchr(line, '\n', end - line) + 1; }

Listing read_market(Text *text) {
    Header header = {0};
    if (pgas_here() == 0) header = read_header(text);
    text_check(text);
    pgas_broadcast(&header, sizeof header, 0);

    pgas_range mine = pgas_range_of(text->bytes, pgas_here());
    size_t begin = mine.begin > header.offset ? mine.begin : header.offset, length = 0, count = 0;
    while (begin < mine.end && text->bytes[begin - 1] != '\n') begin++;
    char *lines = begin < mine.end ? copy_lines(text, begin, mine.end - 1, &length) : or_stop(malloc(1));
    const char *end = lines + length;
    for (const char *at = lines; at < end; at = next_line(at, end)) count += holds_data(at);
    size_t own_lines = count_lines(lines, length), line = header.line + pgas_prefix_sum(own_lines);
    size_t entry = pgas_prefix_sum(count), total = pgas_sum(count), last_line = header.line + pgas_sum(own_lines);

    Listing listing = {header.order, 0, or_stop(calloc(2 * count + 1, sizeof(Entry)))};
    for (const char *at = lines; at < end && !text->bad_line; at = next_line(at, end)) {
        line++;
        if (!holds_data(at)) continue;
        if (entry++ < header.count) parse_entry(text, &header, at, line, &listing);
        else text_fault(text, line, "there are more than the %zu entries that line %zu gives", header.count, header.line);
    }
    free(lines);
    text_check(text);
    if (total < header.count) text_fault(text, last_line, "the file ends after %zu of its %zu entries", total, header.count);
    text_check(text);
    return listing;
}
