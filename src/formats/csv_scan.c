#include "formats/csv_scan.h"

#include <ctype.h>
#include <string.h>

enum { PROBE_ROWS = 100 };

/* How a row is read. One that is not written is only counted, and leaves the text as it was. */
typedef struct {
    bool writes;
    bool plain;    /* quotes are ordinary characters */
    bool one_line; /* a quote does not carry a cell past the end of its line */
} Reading;

/* The length of the blank that starts a text, which may be a no-break space; or 0. */
static int blank_length(char delimiter, const char *text)
{
    if (*text == ' ' || (*text == '\t' && delimiter != '\t'))
        return 1;
    return text[0] == '\xc2' && text[1] == '\xa0' ? 2 : 0;
}

static char *skip_blanks(char delimiter, char *text)
{
    while (blank_length(delimiter, text))
        text += blank_length(delimiter, text);
    return text;
}

static bool ends_row(char c)
{
    return c == '\n' || c == '\r' || !c;
}

static bool ends_cell(char delimiter, char c)
{
    return c == delimiter || ends_row(c) || (delimiter == ' ' && c == '\t');
}

/* A cell's text as it is moved to its place, without the blanks at either end. */
typedef struct {
    char *out; /* NULL if it is only measured */
    size_t length, trimmed;
} Cell;

static void take_character(CsvScanner *s, Cell *cell)
{
    int blank = blank_length(s->delimiter, s->at);
    char c = (char)(blank ? ' ' : *s->at);
    s->at += blank ? blank : 1;
    if (blank && !cell->length)
        return;
    if (cell->out)
        cell->out[cell->length] = c;
    cell->length++;
    cell->trimmed = blank ? cell->trimmed : cell->length;
}

/* Nearly all of a cell is printable ASCII that means nothing special. */
static inline void take_ordinary(CsvScanner *s, Cell *cell, char stop)
{
    char *at = s->at;
    char *out = cell->out ? cell->out + cell->length : NULL;
    for (char c = *at; (signed char)c > ' ' && c != stop; c = *++at)
        if (out)
            *out++ = c;
    cell->length += (size_t)(at - s->at);
    cell->trimmed = at > s->at ? cell->length : cell->trimmed;
    s->at = at;
}

/* Whether the quote at hand has a backslash before it to escape it, as R, MySQL and Spark write.
 * It has if it cannot be the closing quote or a doubled one, and then so have the cell's others. */
static bool is_escaped(const CsvScanner *s, char before, bool *escapes)
{
    *escapes |= before == '\\' && s->at[1] != '"' && !ends_cell(s->delimiter, s->at[1]) &&
                !ends_cell(s->delimiter, *skip_blanks(s->delimiter, s->at + 1));
    return before == '\\' && *escapes;
}

static void take_quoted(CsvScanner *s, Reading reading, Cell *cell)
{
    int64_t first_line = s->line;
    bool escapes = false;
    for (s->at++;; take_character(s, cell)) {
        size_t start = cell->length;
        take_ordinary(s, cell, '"');
        if (!*s->at || (reading.one_line && ends_row(*s->at))) {
            s->open_quote = first_line;
            return;
        }
        s->line += *s->at == '\n';
        if (*s->at == '"' && cell->length > start && is_escaped(s, s->at[-1], &escapes))
            cell->length--;
        else if (*s->at == '"' && *++s->at != '"')
            break;
    }
    /* A quote in the middle of a later line's cell is not the one that closes this. */
    if (s->line > first_line && !ends_cell(s->delimiter, *s->at) &&
        !ends_cell(s->delimiter, *skip_blanks(s->delimiter, s->at)))
        s->open_quote = first_line;
}

/* Stops at what ends the cell. */
static void take_cell(CsvScanner *s, Reading reading, Cell *cell)
{
    s->at = skip_blanks(s->delimiter, s->at);
    if (*s->at == '"' && !reading.plain)
        take_quoted(s, reading, cell);
    for (;; take_character(s, cell)) {
        take_ordinary(s, cell, s->delimiter);
        if (ends_cell(s->delimiter, *s->at))
            return;
    }
}

/* Moves past the delimiter or the end of the line, and returns whether the row goes on. */
static bool pass_ending(CsvScanner *s)
{
    if (s->delimiter == ' ') {
        s->at = skip_blanks(' ', s->at);
        if (!ends_row(*s->at))
            return true;
    }
    char ending = *s->at;
    s->at += (ending != 0) + (ending == '\r' && s->at[1] == '\n');
    return ending == s->delimiter;
}

static CsvRow read_row(CsvScanner *scanner, Reading reading)
{
    CsvScanner s = *scanner; /* a copy, which the compiler knows that no cell overlaps */
    char *out = s.at;
    CsvRow row = {.cells = out, .line = s.line};
    for (bool more = true; more;) {
        Cell cell = {.out = reading.writes ? out : NULL};
        take_cell(&s, reading, &cell);
        more = pass_ending(&s);
        if (reading.writes)
            out[cell.trimmed] = '\0';
        out += cell.trimmed + 1;
        row.count += row.count <= CSV_MAX_COLUMNS;
        row.filled += cell.trimmed && row.filled <= CSV_MAX_COLUMNS;
        row.width = cell.trimmed ? row.count : row.width;
    }
    s.line++;
    *scanner = s;
    return row;
}

/* Many programs write tab-separated text with no quoting, so that a cell may simply start with a
 * quote. That is so if this line and the next are whole rows as they stand, and heeding the quote
 * would break this one. Other delimiters are too common within text to tell by. */
static bool has_bare_quote(const CsvScanner *scanner)
{
    if (scanner->delimiter != '\t' || scanner->at[strcspn(scanner->at, "\"\r\n")] != '"')
        return false;
    CsvScanner quoted = *scanner;
    if (read_row(&quoted, (Reading){.one_line = true}).count == scanner->columns &&
        !quoted.open_quote)
        return false;
    CsvScanner plain = *scanner;
    if (read_row(&plain, (Reading){.plain = true}).count != scanner->columns)
        return false;
    plain.at += strspn(plain.at, "\r\n");
    return !*plain.at || read_row(&plain, (Reading){.plain = true}).count == scanner->columns;
}

/* Sixteen characters at once. A comparison gives -1 for each one where it holds. */
typedef signed char Lanes __attribute__((vector_size(16)));
enum { LANES = sizeof(Lanes), LONGEST_SIMPLE_LINE = 100 * LANES };

static Lanes lanes_at(const char *text)
{
    Lanes lanes;
    memcpy(&lanes, text, sizeof lanes);
    return lanes;
}

static int lanes_sum(Lanes lanes)
{
    int sum = 0;
    for (int i = 0; i < LANES; i++)
        sum += lanes[i];
    return sum;
}

/* Counts the cells of a line of at least LANES characters, if they need no unquoting or trimming.
 * The character after the line must be readable. */
static bool count_simple_cells(const char *line, int length, signed char delimiter, CsvRow *row)
{
    static const Lanes places = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    Lanes special = {0};
    Lanes delimiters = {0};
    Lanes empties = {0};
    for (int done = 0; done < length; done += LANES) {
        /* The last step overlaps the one before, so as not to pass the end. */
        int start = done + LANES > length ? length - LANES : done;
        Lanes is_new = places >= (signed char)(done - start);
        Lanes here = lanes_at(line + start);
        Lanes next = lanes_at(line + start + 1);
        Lanes ends = here == delimiter;
        special |= (here == '"') | (here == (signed char)'\xc2') | ((here == '\t') & ~ends) |
                   (ends & (next == ' ')) | ((here == ' ') & (next == delimiter));
        delimiters -= ends & is_new;
        empties -= ends & is_new & (next == delimiter);
    }
    char last = line[length - 1];
    row->count = row->width = 1 + lanes_sum(delimiters);
    row->filled = row->count - lanes_sum(empties) - (line[0] == delimiter);
    return !lanes_sum(special) && line[0] != ' ' && last != ' ' && last != delimiter;
}

/* Most lines of a large table only need their delimiters replaced. False for any other. */
static bool split_simple_line(CsvScanner *scanner, CsvRow *row)
{
    char *line = scanner->at;
    char *end = strpbrk(line, "\r\n");
    int length = end && end - line <= LONGEST_SIMPLE_LINE ? (int)(end - line) : 0;
    signed char delimiter = (signed char)scanner->delimiter;
    *row = (CsvRow){.cells = line, .line = scanner->line};
    if (length < LANES || delimiter == ' ' || !count_simple_cells(line, length, delimiter, row))
        return false;
    for (int done = 0; done < length; done += LANES) {
        char *at = line + (done + LANES > length ? length - LANES : done);
        Lanes here = lanes_at(at);
        here &= here != delimiter;
        memcpy(at, &here, sizeof here);
    }
    scanner->at = end + 1 + (end[0] == '\r' && end[1] == '\n');
    *end = '\0';
    scanner->line++;
    return true;
}

CsvRow csv_scan_row(CsvScanner *scanner)
{
    CsvRow row;
    if (split_simple_line(scanner, &row))
        return row;
    return read_row(scanner, (Reading){.writes = true, .plain = has_bare_quote(scanner)});
}

/* How well a delimiter fits the first rows. */
typedef struct {
    char delimiter;
    int columns;     /* the commonest number of cells in a row */
    int rows;        /* how many rows have it */
    int seen;        /* how many were looked at */
    int first;       /* the cells in the first row */
    const char *row; /* the start of the last row that has the commonest number */
} Fit;

static Fit try_delimiter(char *text, char delimiter)
{
    CsvScanner scanner = {.delimiter = delimiter};
    scanner.at = text;
    int counts[PROBE_ROWS];
    Fit fit = {.delimiter = delimiter, .columns = 1, .row = text};
    while (*scanner.at && fit.seen < PROBE_ROWS) {
        CsvRow row = read_row(&scanner, (Reading){0});
        if (!row.filled || strncmp(row.cells, "# ", 2) == 0)
            continue;
        counts[fit.seen++] = row.count;
        int rows = 0;
        for (int i = 0; i < fit.seen; i++)
            rows += counts[i] == row.count;
        if (rows > fit.rows || (rows == fit.rows && row.count > fit.columns))
            fit = (Fit){delimiter, row.count, rows, fit.seen, counts[0], row.cells};
    }
    return fit;
}

/* The words of a line that are numbers. */
static int count_numbers(const char *line)
{
    int count = 0;
    while (!ends_row(*line)) {
        size_t length = strcspn(line, " \t\r\n");
        count += length && strspn(line, "0123456789+-.eE") == length &&
                 (isdigit((unsigned char)line[length - 1]) || isdigit((unsigned char)*line));
        line += length + strspn(line + length, " \t");
    }
    return count;
}

/* Whether a line starts with a file's name, as in a list of pictures and their labels. */
static bool starts_with_file(const char *line)
{
    const char *point = memrchr(line, '.', strcspn(line, " \t\r\n"));
    return point && point > line && isalpha((unsigned char)point[1]);
}

/* Whether a line starts with a quoted cell, a space and another cell, as R's write.table has it. */
static bool starts_with_quoted_name(const char *line)
{
    const char *end = *line == '"' ? line + 1 + strcspn(line + 1, "\"\r\n") : "";
    return strncmp(end, "\" ", 2) == 0 && end[2] && strchr("\"-0123456789NTF", end[2]);
}

/* Any text has spaces, so they are the delimiter only on more evidence than the others need. */
static bool spaces_fit_better(Fit spaces, Fit other)
{
    int numbers = count_numbers(spaces.row);
    if (starts_with_quoted_name(spaces.row) && spaces.rows >= spaces.seen - 1 &&
        spaces.rows >= other.rows && spaces.columns - spaces.first <= 1)
        return true;
    if (spaces.columns < 2 || (other.rows && other.delimiter != '\t'))
        return false;
    if (other.rows) /* columns that are lined up with both spaces and tabs */
        return numbers >= spaces.columns - 1 && numbers > 2 &&
               (spaces.rows > other.rows || (spaces.rows == other.rows && numbers > other.columns));
    if (numbers > 1)
        return 2 * spaces.rows >= spaces.seen;
    bool regular = spaces.first == spaces.columns && 10 * spaces.rows >= 9 * spaces.seen;
    return regular && (numbers || starts_with_file(spaces.row) || spaces.columns > 2);
}

CsvScanner csv_scan_start(char *text)
{
    /* A tie goes to the earlier one, since commas may be decimal marks. */
    Fit best = {.delimiter = CSV_NO_DELIMITER, .columns = 1};
    for (const char *candidate = "\t;|,"; *candidate; candidate++) {
        Fit fit = try_delimiter(text, *candidate);
        if (fit.columns > 1 && fit.rows > best.rows)
            best = fit;
    }
    Fit spaces = try_delimiter(text, ' ');
    if (spaces_fit_better(spaces, best))
        best = spaces;
    return (CsvScanner){text, best.delimiter, best.columns, .line = 1};
}
