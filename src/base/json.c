#include "base/json.h"

#include "base/utf8.h"

#include <ctype.h>
#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_DEPTH = 128 };

/* Finished values wait on a stack until their container closes, and then move to an array of just
 * the right size. */
typedef struct {
    Arena *arena;
    const char *start, *at, *end; /* a copy, with a NUL at `end` */
    Arena stack_arena;
    Json *stack;
    size_t height, capacity;
    Error *error;
} Parser;

static bool fail(Parser *p, const char *what)
{
    return error_set(p->error, STATUS_INPUT, "invalid JSON at byte %td: %s", p->at - p->start,
                     p->at == p->end ? "it ends too soon" : what);
}

static bool no_room(Parser *p)
{
    return error_set(p->error, STATUS_INPUT, "the JSON does not fit in the memory available");
}

static void skip_space(Parser *p)
{
    p->at += strspn(p->at, " \t\r\n");
}

static bool accept(Parser *p, const char *word)
{
    size_t length = strlen(word);
    if (strncmp(p->at, word, length) != 0)
        return false;
    p->at += length;
    return true;
}

static bool accept_digits(Parser *p)
{
    size_t count = strspn(p->at, "0123456789");
    p->at += count;
    return count > 0;
}

static bool parse_number(Parser *p, Json *value)
{
    const char *start = p->at;
    accept(p, "-");
    bool ok = accept(p, "0") || accept_digits(p);
    if (ok && accept(p, "."))
        ok = accept_digits(p);
    if (ok && (accept(p, "e") || accept(p, "E"))) {
        p->at += *p->at == '+' || *p->at == '-';
        ok = accept_digits(p);
    }
    if (!ok)
        return fail(p, "expected a value");
    *value = (Json){.kind = JSON_NUMBER, .number = strtod(start, NULL)};
    return isfinite(value->number) || fail(p, "the number is too large");
}

static bool accept_code_unit(Parser *p, uint32_t *unit)
{
    if (!accept(p, "\\u"))
        return false;
    char digits[5] = {0};
    for (int i = 0; i < 4; i++) {
        if (!isxdigit((unsigned char)*p->at))
            return false;
        digits[i] = *p->at++;
    }
    *unit = (uint32_t)strtoul(digits, NULL, 16);
    return true;
}

static bool parse_escape(Parser *p, char **out)
{
    static const char letters[] = "\"\\/bfnrt";
    static const char meanings[] = "\"\\/\b\f\n\r\t";
    const char *letter = p->at[1] ? strchr(letters, p->at[1]) : NULL;
    if (letter) {
        *(*out)++ = meanings[letter - letters];
        p->at += 2;
        return true;
    }
    uint32_t code = 0;
    if (!accept_code_unit(p, &code) || code == 0 || (code & 0xFC00) == 0xDC00)
        return fail(p, "a bad escape");
    if ((code & 0xFC00) == 0xD800) {
        uint32_t low = 0;
        if (!accept_code_unit(p, &low) || (low & 0xFC00) != 0xDC00)
            return fail(p, "a bad escape");
        code = 0x10000 + ((code & 0x3FF) << 10 | (low & 0x3FF));
    }
    *out += utf8_write(*out, code);
    return true;
}

/* In place, since no escape is shorter than what it stands for. */
static bool parse_string(Parser *p, const char **string)
{
    if (!accept(p, "\""))
        return fail(p, "expected a string");
    char *out = (char *)p->at;
    *string = out;
    while (!accept(p, "\"")) {
        int length = utf8_length(p->at);
        if ((uint8_t)*p->at < ' ' || !length)
            return fail(p, length ? "a control character in a string" : "the text is not UTF-8");
        if (*p->at == '\\') {
            if (!parse_escape(p, &out))
                return false;
            continue;
        }
        while (length--)
            *out++ = *p->at++;
    }
    *out = '\0';
    return true;
}

static bool push(Parser *p, Json value)
{
    if (p->height == p->capacity) {
        Arena old = p->stack_arena;
        p->stack_arena = (Arena){0};
        p->capacity = 2 * p->capacity + 64;
        Json *grown = NULL;
        if (p->capacity < INT_MAX)
            grown = arena_try_alloc(&p->stack_arena, p->capacity, sizeof(Json));
        if (grown && p->height)
            memcpy(grown, p->stack, p->height * sizeof(Json));
        arena_free(&old);
        p->stack = grown;
    }
    if (!p->stack)
        return no_room(p);
    p->stack[p->height++] = value;
    return true;
}

static bool parse_value(Parser *p, int depth, Json *value);

static bool parse_item(Parser *p, int depth, JsonKind container)
{
    const char *key = NULL;
    skip_space(p);
    if (container == JSON_OBJECT) {
        if (!parse_string(p, &key))
            return false;
        skip_space(p);
        if (!accept(p, ":"))
            return fail(p, "expected ':'");
    }
    Json item;
    if (!parse_value(p, depth + 1, &item))
        return false;
    item.key = key;
    return push(p, item);
}

static bool parse_container(Parser *p, int depth, JsonKind kind, Json *value)
{
    if (depth == MAX_DEPTH)
        return fail(p, "nested deeper than the limit of 128");
    const char *closer = kind == JSON_OBJECT ? "}" : "]";
    size_t base = p->height;
    *value = (Json){.kind = kind};
    skip_space(p);
    if (accept(p, closer))
        return true;
    do {
        if (!parse_item(p, depth, kind))
            return false;
    } while (accept(p, ","));
    if (!accept(p, closer))
        return fail(p, "expected a comma or a closing bracket");
    size_t count = p->height - base;
    Json *items = arena_try_alloc(p->arena, count, sizeof(Json));
    if (!items)
        return no_room(p);
    value->items = memcpy(items, p->stack + base, count * sizeof(Json));
    value->count = (int)count;
    p->height = base;
    return true;
}

static bool parse_value(Parser *p, int depth, Json *value)
{
    bool ok = true;
    skip_space(p);
    *value = (Json){.kind = JSON_NULL};
    if (accept(p, "{")) {
        ok = parse_container(p, depth, JSON_OBJECT, value);
    } else if (accept(p, "[")) {
        ok = parse_container(p, depth, JSON_ARRAY, value);
    } else if (*p->at == '"') {
        value->kind = JSON_STRING;
        ok = parse_string(p, &value->string);
    } else if (accept(p, "true")) {
        *value = (Json){.kind = JSON_BOOL, .boolean = true};
    } else if (accept(p, "false")) {
        *value = (Json){.kind = JSON_BOOL, .boolean = false};
    } else if (!accept(p, "null")) {
        ok = parse_number(p, value);
    }
    skip_space(p);
    return ok;
}

bool json_parse(Arena *arena, const char *text, size_t size, const Json **value, Error *error)
{
    const char *copy = arena_substring(arena, text, size);
    Parser p = {.arena = arena, .start = copy, .at = copy, .end = copy + size, .error = error};
    Json *root = ARENA_NEW(arena, Json);
    bool ok = parse_value(&p, 0, root) && (p.at == p.end || fail(&p, "text after the value"));
    arena_free(&p.stack_arena);
    *value = ok ? root : NULL;
    return ok;
}

static bool is(const Json *value, JsonKind kind)
{
    return value && value->kind == kind;
}

const Json *json_get(const Json *object, const char *key)
{
    for (int i = 0; is(object, JSON_OBJECT) && i < object->count; i++)
        if (strcmp(object->items[i].key, key) == 0)
            return &object->items[i];
    return NULL;
}

const Json *json_at(const Json *array, int index)
{
    return index >= 0 && index < json_count(array) ? &array->items[index] : NULL;
}

int json_count(const Json *value)
{
    return value ? value->count : 0;
}

double json_number(const Json *value, double otherwise)
{
    return is(value, JSON_NUMBER) ? value->number : otherwise;
}

int64_t json_integer(const Json *value, int64_t otherwise)
{
    double number = json_number(value, NAN);
    return fabs(number) <= 0x1p53 && number == floor(number) ? (int64_t)number : otherwise;
}

const char *json_string(const Json *value, const char *otherwise)
{
    return is(value, JSON_STRING) ? value->string : otherwise;
}

bool json_bool(const Json *value, bool otherwise)
{
    return is(value, JSON_BOOL) ? value->boolean : otherwise;
}
