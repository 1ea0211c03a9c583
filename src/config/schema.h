/* Option schemas: a table that says how a YAML map fills a C struct. It is the one source of
 * validation, defaults, the resolved config, the reference and the JSON Schema.
 *
 *     typedef struct { int filters, kernel[2]; bool bias; } ConvOptions;
 *
 *     static const Option conv_options[] = {
 *         OPTION(ConvOptions, filters, INT, "Output channels.", .required = true,
 *                .range = "[1, inf)"),
 *         OPTION(ConvOptions, kernel, PAIR, "Height and width of the window.", .fallback = "3"),
 *         OPTION(ConvOptions, bias, BOOL, "Add a bias.", .fallback = "true"),
 *     };
 *     const Schema conv_schema = SCHEMA("conv", ConvOptions, conv_options, .help = "...");
 */
#pragma once

#include "base/numbers.h"
#include "base/pattern.h"
#include "config/config.h"

/* Each with the C type of its field. Every number may be arithmetic over vars. Wherever a list is
 * wanted, one item alone is a list of one. */
typedef enum {
    OPTION_BOOL,      /* bool */
    OPTION_INT,       /* int or int64_t */
    OPTION_NUMBER,    /* double */
    OPTION_PAIR,      /* int[2], from one whole number or two */
    OPTION_INTS,      /* IntList */
    OPTION_NUMBERS,   /* NumberList */
    OPTION_STRING,    /* const char * */
    OPTION_STRINGS,   /* StringList */
    OPTION_CHOICE,    /* int or an enum: the index in `choices`. Case and '_' do not matter. */
    OPTION_PATH,      /* const char *, through config_path */
    OPTION_INTERVAL,  /* Interval */
    OPTION_INTERVALS, /* IntervalList */
    OPTION_SIZE,      /* int64_t: bytes, from "512MiB" or "2GB" */
    OPTION_PATTERNS,  /* PatternList */
    OPTION_EXPR,      /* const Expr * */
    OPTION_TREE,      /* const Tree *, for the owner to read later or in a way of its own */
    OPTION_STRUCT,   /* the struct of `schema`, which gets its defaults even if the key is absent */
    OPTION_POINTER,  /* a pointer to the struct of `schema`; NULL if absent or `false` */
    OPTION_STRUCTS,  /* LIST_OF(the struct of `schema`) */
    OPTION_VARIANT,  /* Variant, one of `variants` */
    OPTION_VARIANTS, /* VariantList */
    OPTION_SELF,     /* const Tree *: not a key, but the map being read. See OPTION_SOURCE. */
    OPTION_FLATTEN,  /* not a key: the keys of `schema` are in this map. See OPTION_INCLUDE. */
} OptionType;

#define LIST_OF(Type)                                                                              \
    struct {                                                                                       \
        Type const *items;                                                                         \
        int count;                                                                                 \
    }

typedef LIST_OF(int64_t) IntList;
typedef LIST_OF(double) NumberList;
typedef LIST_OF(const char *) StringList;

typedef enum { INTERVAL_NONE, INTERVAL_SECONDS, INTERVAL_STEPS, INTERVAL_EPOCHS } IntervalUnit;

/* "10s", "250ms", "5m", "2h", "500 steps", "1 epoch". The amount is not negative, and is whole for
 * steps. It may be 0 or a fraction of an epoch, unless the option's range or flags say not. */
typedef struct {
    IntervalUnit unit; /* INTERVAL_NONE if absent */
    double amount;
} Interval;

typedef LIST_OF(Interval) IntervalList;

typedef struct Variants Variants;

/* What an OPTION_TREE holds, for the reference and the JSON Schema. Its items are as `schema` or
 * `variants` say; with neither, they may be anything. */
typedef enum { HOLDS_ONE, HOLDS_LIST, HOLDS_MAP } Holds;

typedef struct {
    const char *name;
    OptionType type;
    size_t offset, size;
    const char *help; /* whole sentences */

    bool required;
    /* The default, as YAML. With none, an absent key leaves its field zero; if the code then
     * works one out, `help` says how. */
    const char *fallback;
    /* Of each number, or of an interval's amount: "[1, inf)", "(0, 1]". */
    const char *range;
    /* Ends with NULL; see CHOICES. An INT or PAIR may have them too, as words that stand in for a
     * number: choice i is stored as OPTION_WORD(i). */
    const char *const *choices;
    int length;        /* if not 0, the number of items that a list must have */
    bool no_seconds;   /* an interval must be in steps or epochs */
    bool only_seconds; /* an interval must be a time */
    const Schema *schema;
    const Variants *variants;
    Holds holds;
} Option;

#define OPTION_WORD(choice) (-1 - (choice))
#define CHOICES(...) ((const char *const[]){__VA_ARGS__, NULL})

/* The arguments after the type are the help, then any other members by name. */
#define OPTION(Struct, field, TYPE, ...) OPTION_NAMED(#field, Struct, field, TYPE, __VA_ARGS__)
#define OPTION_NAMED(key, Struct, field, TYPE, ...)                                                \
    {                                                                                              \
        .name = (key), .type = OPTION_##TYPE, .offset = offsetof(Struct, field),                   \
        .size = sizeof(__typeof__(((Struct *)0)->field)), .help = __VA_ARGS__                      \
    }
/* Keeps the tree that was read (NULL if absent), for tree_position and tree_get. */
#define OPTION_SOURCE(Struct, field) OPTION_NAMED(NULL, Struct, field, SELF, NULL)
#define OPTION_INCLUDE(Struct, field, included)                                                    \
    OPTION_NAMED(NULL, Struct, field, FLATTEN, NULL, .schema = (included))

struct Schema {
    const char *name; /* as in "unknown option 'kernal' for conv"; a variant's `type` */
    const char *help;
    const Option *options;
    int count;
    size_t size; /* of the struct */
    /* The key that a scalar or list in place of the map is the value of: "file", for `weights`. */
    const char *shorthand;
};

/* A schema with no options is {.name = ..., .help = ...}. */
#define SCHEMA(schema_name, Struct, table, ...)                                                    \
    {                                                                                              \
        .name = (schema_name), .options = (table), .count = COUNT_OF(table),                       \
        .size = sizeof(Struct), __VA_ARGS__                                                        \
    }

/* A family of schemas, one of which is picked by `{type: adam, ...}` or by a bare `adam`. */
struct Variants {
    const char *name;               /* "optimizer" */
    const Schema *(*at)(int index); /* NULL past the last */
    const Schema *common;           /* options that every type takes, or NULL */
    const char *fallback;           /* the type of a map that names none, or NULL */
};

typedef struct {
    const Schema *schema; /* NULL if the key was absent */
    int index;            /* for which `at` gave that schema */
    const void *options;  /* the struct of `schema` */
    const void *common;   /* the struct of the family's `common` */
    const Tree *tree;
} Variant;

typedef LIST_OF(Variant) VariantList;
