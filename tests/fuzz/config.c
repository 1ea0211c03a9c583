#include "config/options.h"
#include "config/resolved.h"
#include "config/write.h"
#include "fuzz/targets.h"

#include <string.h>

/* Takes the lines that start with "#=" as overrides. */
static Overrides find_overrides(Arena *arena, const char *text)
{
    Names found = {0};
    for (const char *at = strstr(text, "#="); at; at = strstr(at + 2, "#="))
        if (strncmp(at + 2, "extends", strlen("extends")) != 0) /* It would open a file. */
            VEC_PUSH(arena, found, arena_substring(arena, at + 2, strcspn(at + 2, "\n")));
    return (Overrides){found.items, found.count};
}

static void check_round_trip(Arena *arena, const Tree *map)
{
    static const Origin origin = {.name = "written"};
    const char *written = tree_write(arena, map);
    const Tree *again = NULL;
    ConfigChanges changes = {0};
    Error error;
    if (!tree_parse(arena, &origin, written, strlen(written), &again, &error) ||
        !config_diff(arena, written, tree_write_line(arena, map), &changes, &error))
        BUG("%s\n%s", error.message, written);
    PROMISE(strcmp(tree_write(arena, again), written) == 0 && changes.count == 0);
}

bool fuzz_config(Arena *arena, Bytes input, Error *error)
{
    static const Origin origin = {.name = "input"};
    const char *text = (const char *)input.data;
    const Tree *tree = NULL;
    if (!tree_parse(arena, &origin, input.data, input.size, &tree, error))
        return false;
    if (tree->kind == TREE_MAP)
        check_round_trip(arena, tree);
    if (strlen(text) < input.size)
        return true; /* UTF-16, which an embedded config never is */
    Config config;
    if (!config_parse_embedded(&config, arena, "input", text, find_overrides(arena, text), error))
        return false;
    ConfigChanges changes = {0};
    return config_diff(arena, tree_write_line(arena, tree), config_resolved(&config), &changes,
                       error);
}

bool fuzz_expression(Arena *arena, Bytes input, Error *error)
{
    const Expr *expr = NULL;
    const Expr *again = NULL;
    if (!expr_parse(arena, &(Tree){TREE_SCALAR, .text = (const char *)input.data}, &expr, error))
        return false;
    const char *formatted = expr_format(arena, expr);
    if (!expr_parse(arena, &(Tree){TREE_SCALAR, .text = formatted}, &again, error))
        BUG("%s\n%s", error->message, formatted);
    PROMISE(strcmp(expr_format(arena, again), formatted) == 0);

    Config config;
    Constant value;
    PROMISE(config_parse(&config, arena, "vars", "vars: {n: 3, v: [1, 2], m: [[1, 2], [3, 4]]}",
                         (Overrides){0}, error));
    if (config_constant(&config, expr, &value, error))
        PROMISE(value.rank <= 2 && value.rows > 0 && value.columns > 0);
    return true;
}

/* A number with a unit: a size, or else an interval. */
bool fuzz_quantity(Arena *arena, Bytes input, Error *error)
{
    static const Origin origin = {.name = "input"};
    static const Option size = {.name = "size", .type = OPTION_SIZE};
    static const Option every = {.name = "every", .type = OPTION_INTERVAL};
    Config config;
    PROMISE(config_parse(&config, arena, "vars", "vars: {n: 3}", (Overrides){0}, error));
    Tree tree = {TREE_SCALAR, .origin = &origin, .text = (const char *)input.data};
    int64_t bytes = 0;
    Interval interval = {0};
    if (options_read_value(&config, &size, &tree, &bytes, error))
        PROMISE(bytes >= 1 && bytes <= INT64_C(1) << 50);
    else if (options_read_value(&config, &every, &tree, &interval, error))
        PROMISE(interval.unit != INTERVAL_NONE && interval.amount >= 0 && interval.amount < 1e20);
    else
        return false;
    return true;
}
