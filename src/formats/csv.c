#include "formats/csv.h"

#include "base/memory.h"
#include "base/numbers.h"
#include "base/suggest.h"
#include "base/utf8.h"
#include "formats/image.h"

#include <iconv.h>
#include <inttypes.h>
#include <string.h>

enum { PROBE_ROWS = 100 };

static bool is_utf8(const char *text)
{
    for (int length = 1; *text; text += length) {
        length = (uint8_t)*text < 0x80 ? 1 : utf8_length(text);
        if (!length)
            return false;
    }
    return true;
}

static bool recode(Arena *arena, const char *name, const char *encoding, Bytes *bytes, Error *error)
{
    size_t in_left = bytes->size;
    size_t out_left = 3 * in_left;
    char *start = memory_take(arena, 1, (int64_t)out_left + 1, name, error);
    if (!start)
        return false;
    char *in = (char *)bytes->data;
    char *out = start;
    iconv_t converter = iconv_open("UTF-8", encoding);
    bool opened = (intptr_t)converter != -1;
    bool ok = opened && iconv(converter, &in, &in_left, &out, &out_left) != (size_t)-1;
    if (opened)
        iconv_close(converter);
    *bytes = (Bytes){(uint8_t *)start, (size_t)(out - start)};
    return ok || error_set(error, STATUS_INPUT,
                           "%s: the text's encoding is unknown; save it as UTF-8", name);
}

static bool decode(Arena *arena, const char *name, Bytes bytes, char **text, Error *error)
{
    const char *raw = (const char *)bytes.data;
    bool utf16 = strncmp(raw, "\xff\xfe", 2) == 0 || strncmp(raw, "\xfe\xff", 2) == 0;
    if ((utf16 || !is_utf8(raw)) &&
        !recode(arena, name, utf16 ? "UTF-16" : "CP1252", &bytes, error))
        return false;
    *text = (char *)bytes.data;
    if (strlen(*text) != bytes.size)
        return error_set(error, STATUS_INPUT, "%s: the text holds a NUL byte, so it is damaged",
                         name);
    while (strncmp(*text, "\xef\xbb\xbf", 3) == 0)
        *text += 3;
    return true;
}

typedef struct {
    char *at;
    char delimiter;
    bool writes; /* unquotes and terminates the cells in place; else only counts them */
    int64_t line;
    int64_t open_quote; /* the line of a quote that is never closed, or 0 */
    bool comma_in_cell;
} Scanner;

/* The length of the blank that starts a text, which may be a no-break space; or 0. */
static int blank_length(const Scanner *s, const char *text)
{
    if (*text == ' ' || (*text == '\t' && s->delimiter != '\t'))
        return 1;
    return text[0] == '\xc2' && text[1] == '\xa0' ? 2 : 0;
}

static bool ends_cell(const Scanner *s, char c)
{
    return c == s->delimiter || c == '\n' || c == '\r' || !c;
}

/* Moves the cell's text to `out`, stops at what ends the cell, and returns its trimmed length. */
static size_t scan_cell(Scanner *s, char *out)
{
    while (blank_length(s, s->at))
        s->at += blank_length(s, s->at);
    bool quoted = *s->at == '"';
    int64_t first_line = s->line;
    size_t length = 0;
    size_t trimmed = 0;
    for (s->at += quoted; quoted ? *s->at : !ends_cell(s, *s->at); s->at++) {
        if (quoted && *s->at == '"' && s->at[1] != '"') {
            quoted = false;
            continue;
        }
        s->at += quoted && *s->at == '"';
        int blank = blank_length(s, s->at);
        s->at += blank == 2;
        if (blank && !length)
            continue;
        s->line += *s->at == '\n';
        s->comma_in_cell |= *s->at == ',';
        if (s->writes)
            out[length] = (char)(blank ? ' ' : *s->at);
        length++;
        trimmed = blank ? trimmed : length;
    }
    if (quoted)
        s->open_quote = first_line;
    return trimmed;
}

static CsvRow scan_row(Scanner *s)
{
    char *out = s->at;
    CsvRow row = {.cells = out, .line = s->line};
    char ending = 0;
    do {
        size_t length = scan_cell(s, out);
        ending = *s->at;
        s->at += (ending != 0) + (ending == '\r' && s->at[1] == '\n');
        if (s->writes)
            out[length] = '\0';
        out += length + 1;
        row.count += row.count <= CSV_MAX_COLUMNS;
        row.filled += length && row.filled <= CSV_MAX_COLUMNS;
        row.width = length ? row.count : row.width;
    } while (ending == s->delimiter);
    s->line++;
    return row;
}

typedef struct {
    int columns; /* the commonest number of cells in a row */
    int rows;    /* how many of the first rows have it */
} Agreement;

static Agreement probe(Scanner scanner)
{
    int counts[PROBE_ROWS];
    int seen = 0;
    Agreement best = {0};
    while (*scanner.at && seen < PROBE_ROWS) {
        CsvRow row = scan_row(&scanner);
        if (!row.filled)
            continue;
        counts[seen++] = row.count;
        int rows = 0;
        for (int i = 0; i < seen; i++)
            rows += counts[i] == row.count;
        if (rows > best.rows || (rows == best.rows && row.count > best.columns))
            best = (Agreement){row.count, rows};
    }
    return best;
}

/* Spaces separate cells only where the text ends in several numbers, as numpy.savetxt's does. */
static bool ends_in_numbers(const char *text)
{
    const char *start = text + strlen(text);
    while (start > text && strchr("0123456789+-.eE \r\n", start[-1]))
        start--;
    start += strcspn(start, "0123456789");
    const char *space = strchr(start, ' ');
    return space && strpbrk(space, "0123456789");
}

/* A tie goes to the earlier one, since commas may be decimal marks. */
static char find_delimiter(char *text, int *columns)
{
    Agreement best = {.columns = 1};
    char chosen = ';';
    for (const char *candidate = "\t;|, "; *candidate; candidate++) {
        if (*candidate == ' ' && (best.rows || !ends_in_numbers(text)))
            break;
        Agreement found = probe((Scanner){.at = text, .delimiter = *candidate});
        if (found.columns > 1 && found.rows > best.rows) {
            best = found;
            chosen = *candidate;
        }
    }
    *columns = best.columns;
    return chosen;
}

static bool scan_rows(Arena *arena, Scanner *scanner, Csv *table, Error *error)
{
    int64_t lines = 1;
    for (const char *at = strpbrk(scanner->at, "\r\n"); at; at = strpbrk(at, "\r\n")) {
        lines++;
        at += strspn(at, "\r\n");
    }
    CsvRow *rows = memory_take(arena, lines, sizeof(CsvRow), table->name, error);
    if (!rows)
        return false;
    table->rows = rows;
    while (*scanner->at) {
        CsvRow row = scan_row(scanner);
        if (scanner->open_quote)
            return error_set(error, STATUS_INPUT, "%s:%" PRId64 ": a quote is never closed",
                             table->name, scanner->open_quote);
        if (row.count > CSV_MAX_COLUMNS)
            return error_set(error, STATUS_INPUT,
                             "%s:%" PRId64 ": the row is past the limit of 1,000,000 columns",
                             table->name, row.line);
        bool comment = row.cells[0] == '#' && row.filled == 1 && row.count < table->column_count;
        if (row.filled && !comment)
            rows[table->row_count++] = row;
    }
    return true;
}

static bool is_number(const char *cell)
{
    double value = 0;
    return cell_number(cell, false, &value) || cell_number(cell, true, &value);
}

static bool is_title(const Csv *table, const CsvRow *row)
{
    bool sparse = row->filled == 1 ||
                  (row->count < table->column_count && 2 * row->filled <= table->column_count);
    return table->column_count > 1 && sparse && row->cells[0] && !is_number(row->cells);
}

/* Delimiters at the ends of lines make empty columns, which do not count. */
static bool check_widths(Csv *table, Error *error)
{
    int usual = table->column_count;
    table->column_count = 1;
    for (int64_t i = 0; i < table->row_count; i++)
        if (table->rows[i].width <= usual)
            table->column_count = (int)max64(table->column_count, table->rows[i].width);
    for (int64_t i = 0; i < table->row_count; i++) {
        const CsvRow *row = &table->rows[i];
        if (row->width > usual || row->count < table->column_count)
            return error_set(error, STATUS_INPUT,
                             "%s:%" PRId64 ": the row has %d cell%s, and the others have %d; %s",
                             table->name, row->line, row->count, row->count == 1 ? "" : "s", usual,
                             row->count > usual ? "quote any cell that holds the delimiter"
                                                : "complete it or remove it");
    }
    return true;
}

/* "1,5" and "0,125" are surely fractions, but "1,125" may have a thousands separator. */
static bool is_surely_fraction(const char *cell, char mark)
{
    const char *at = strchr(cell, mark);
    double value = 0;
    if (!at || !cell_number(cell, mark == ',', &value))
        return false;
    return strlen(at + 1) != 3 || (value > -1 && value < 1) || value >= 1000 || value <= -1000;
}

static bool has_decimal_commas(const Csv *table, const char **cells)
{
    int64_t lead = 0;
    for (int64_t row = 0; row < table->row_count; row++) {
        csv_cells(table, row, cells);
        for (int i = 0; i < table->column_count; i++)
            lead += is_surely_fraction(cells[i], ',') - is_surely_fraction(cells[i], '.');
    }
    return lead > 0;
}

/* What the rows below the first say of one column. */
typedef struct {
    int numbers, words;
    bool repeats_first;
} Evidence;

static Evidence *gather_evidence(Arena *arena, const Csv *table, const char **first)
{
    Evidence *evidence = ARENA_ARRAY(arena, Evidence, (size_t)table->column_count);
    const char **cells = ARENA_ARRAY(arena, const char *, (size_t)table->column_count);
    for (int64_t row = 1; row < min64(table->row_count, PROBE_ROWS); row++) {
        csv_cells(table, row, cells);
        for (int i = 0; i < table->column_count; i++) {
            bool number = is_number(cells[i]) || cell_resembles_number(cells[i]);
            evidence[i].numbers += number;
            evidence[i].words += !number && !cell_is_missing(cells[i]);
            evidence[i].repeats_first |= !number && strcmp(cells[i], first[i]) == 0;
        }
    }
    return evidence;
}

static bool holds_expected_name(const Csv *table, const char **first, Names expected)
{
    for (int k = 0; k < expected.count && k < PROBE_ROWS; k++)
        for (int i = 0; i < table->column_count; i++)
            if (*first[i] && words_alike(first[i], expected.items[k]))
                return true;
    return false;
}

/* A word above numbers is a name, unless it is a slip in a row that is otherwise numbers. Numbers
 * are names only if they count up, as years do, and the columns that pandas numbers from 0. */
static bool looks_like_header(Arena *arena, const Csv *table, const char **first)
{
    const Evidence *evidence = gather_evidence(arena, table, first);
    int names = 0;
    int numbers = 0;
    double start = 0;
    bool counting = true;
    bool like_data = false;
    for (int i = 0; i < table->column_count; i++) {
        double value = 0;
        if (is_number(first[i]) || cell_resembles_number(first[i])) {
            counting &= cell_number(first[i], false, &value) && !strchr(first[i], '.');
            start = numbers ? start : value;
            counting &= value == start + numbers++;
        } else if (!cell_is_missing(first[i])) {
            names += evidence[i].numbers > evidence[i].words;
            like_data |= evidence[i].repeats_first || image_name(first[i]);
        }
    }
    if (names)
        return names > numbers || (counting && (numbers > 1 || start == 0));
    return !like_data &&
           (!numbers || (counting && numbers >= 3 && start == 0 && table->row_count > 1));
}

static bool take_header(Arena *arena, const CsvOptions *options, Csv *table, Error *error)
{
    const char **first = ARENA_ARRAY(arena, const char *, (size_t)table->column_count);
    csv_cells(table, 0, first);
    bool guess = options->header == CSV_HEADER_AUTO;
    if (guess ? holds_expected_name(table, first, options->expected) ||
                    looks_like_header(arena, table, first)
              : options->header == CSV_HEADER_PRESENT) {
        if (strncmp(first[0], "# ", 2) == 0) /* as numpy.savetxt writes a header */
            first[0] += 2;
        table->header = first;
        table->rows++;
        table->row_count--;
    } else if (guess && table->title_rows && table->delimiter == ',' && table->column_count == 2 &&
               is_number(first[0]) && is_number(first[1])) {
        return error_set(error, STATUS_INPUT,
                         "%s:%" PRId64 ": this may be two columns, or one with decimal commas; "
                         "name both columns, or use decimal points",
                         table->name, table->rows[0].line);
    }
    return true;
}

static bool no_rows(const Csv *table, Error *error)
{
    return error_set(error, STATUS_INPUT, "%s: the table has no rows of data", table->name);
}

bool csv_parse(Arena *arena, const char *name, Bytes bytes, const CsvOptions *options, Csv *table,
               Error *error)
{
    *table = (Csv){.name = name};
    char *text = NULL;
    if (!decode(arena, name, bytes, &text, error))
        return false;
    table->delimiter = find_delimiter(text, &table->column_count);
    Scanner scanner = {.at = text, .delimiter = table->delimiter, .writes = true, .line = 1};
    if (!scan_rows(arena, &scanner, table, error))
        return false;
    for (; table->row_count > 1 && is_title(table, table->rows); table->row_count--) {
        table->rows++;
        table->title_rows++;
    }
    if (!table->row_count)
        return no_rows(table, error);
    if (!check_widths(table, error) || !take_header(arena, options, table, error))
        return false;
    if (scanner.comma_in_cell)
        table->decimal_comma = has_decimal_commas(
            table, ARENA_ARRAY(arena, const char *, (size_t)table->column_count));
    return table->row_count || no_rows(table, error);
}

void csv_cells(const Csv *table, int64_t row, const char **cells)
{
    const char *cell = table->rows[row].cells;
    for (int i = 0; i < table->column_count; i++) {
        cells[i] = cell;
        while (*cell++)
            continue;
    }
}

const char *csv_column_text(Arena *arena, const Csv *table, int column)
{
    if (table->header && table->header[column][0])
        return arena_format(arena, "'%.100s'", table->header[column]);
    return arena_format(arena, "%d", column);
}
