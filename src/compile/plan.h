/* A Plan is a graph compiled for one target and batch size: steps over buffers with fixed places.
 *
 * Steps are listed in an order that works. Those of one wave do not depend on each other, and share
 * no memory that any of them writes, so they may also run at once. (A resident launch is all
 * in one wave, and orders its own steps.)
 *
 * Only a batch's live rows count. A back end may skip the others; one that hands whole batches to a
 * library must keep them finite, and zero in the dy of a weight's gradient. */
#pragma once

#include "compile/index.h"
#include "compile/target.h"
#include "ir/graph.h"

typedef enum {
    SPACE_SCRATCH, /* holds nothing from one batch to the next */
    SPACE_STATE,
    SPACE_SHADOW,  /* the state again as bf16, element for element, for products to read */
    SPACE_LITERAL, /* Plan.literals */
    SPACE_FIELD,   /* a column of the sample set; a row's place there is cursor_sample() */
    SPACE_METER,   /* an array of doubles, one for each of the graph's meters */

    /* Only in plans for a GPU. */
    SPACE_SHARED,   /* one block's shared memory, which holds its rows */
    SPACE_REGISTER, /* a product's result, on its way to the step's kernel */
} Space;

typedef struct {
    Space space;
    Storage storage;
    Shape shape; /* if batched, rows follow each other with no gap */
    /* Bytes into the space. In SPACE_FIELD it is the column, and in SPACE_REGISTER the number of
     * the product's result. */
    int64_t offset;
    int slot;       /* in SPACE_STATE and SPACE_SHADOW */
    int line, gap;  /* in SPACE_SHARED, `gap` unused elements follow each `line` of them */
    bool per_block; /* it has a row for each resident block, and not for each sample */
    bool partner;   /* in SPACE_FIELD, a row reads the sample of its cursor_partner() */
} Buffer;

typedef enum {
    INSTR_CONST,   /* `number` */
    INSTR_INDEX,   /* the value of `index` */
    INSTR_LOAD,    /* element `index` of `buffer`, in this row if the buffer is batched */
    INSTR_LOOKUP,  /* the same at `index` + `stride` * (whole number arg[0]), which is in range */
    INSTR_RANDOM,  /* element `index` of `stream`: this row's draw if `per_row`, else the batch's */
    INSTR_CONTROL, /* `control` */
    INSTR_SCALAR,  /* `op` of the args */
    INSTR_NARROW,  /* arg[0] as it would come back from a bf16 buffer */
} InstrKind;

/* One fp32 value for each element. Args are earlier instructions. Unused members are zero. */
typedef struct {
    InstrKind kind;
    Op op;
    int arg[3];
    int buffer;
    Index index;
    int stride;
    float number;
    uint32_t stream;
    int per_row;
    Control control;
} Instr;

typedef enum {
    RESULT_STORE,   /* buffer[element] = value */
    RESULT_SUM,     /* reduced as the kernel's Reduction says */
    RESULT_LARGEST, /* the same; NaN wins */
    RESULT_ASSIGN,  /* a store to the state. See backend/backend.h for non-finite values */
    RESULT_METER,   /* adds the kernel's one element to a meter. The same holds */
} ResultKind;

typedef struct {
    ResultKind kind;
    int instr;
    int buffer;
    /* If not 0, a buffer in shared memory that the step writes instead. The block copies that to
     * `buffer` a phase later. */
    int via;
} Result;

/* The elements, seen as [outer, extent, inner], reduce to [outer, inner]. With `over_batch`, outer
 * is 1 and the live rows are summed too: all of them, or with `per_block` those of each resident
 * block. All zero in a kernel that reduces nothing. */
typedef struct {
    int64_t outer, extent, inner;
    bool over_batch, per_block;
} Reduction;

/* A row cut into `parts` that a kernel can take one by one. The first `span` elements belong to
 * part 0 and the next to part 1, and after the last part comes part 0 again. */
typedef struct {
    int64_t parts, span;
} Partition;

/* Fused scalar code, run for each of `count` elements, and for each live row if `batched`. It may
 * load an element that it assigns, so an element's results are written after all its loads. */
typedef struct {
    int64_t count;
    bool batched;
    bool per_block; /* its rows are those of per_block buffers */
    Reduction reduction;
    VEC(Instr) instrs;
    VEC(Result) results;
} Kernel;

typedef struct Implementation Implementation;

/* A max pool with windows of `tall` by `wide` that just touch, over images of `height` by `width`.
 * All zero for none. */
typedef struct {
    int tall, wide, height, width;
} Pool;

/* What a library does to a dense layer's sums before it stores them. */
typedef enum { LIBRARY_PLAIN, LIBRARY_BIAS, LIBRARY_BIAS_RELU } LibraryEpilogue;

/* A step that scalar code cannot express. See compile/implementation.h. */
typedef struct {
    const Implementation *implementation;
    Op op;
    Gives gives;   /* of a contraction; GIVES_Y for the rest */
    Window window; /* of a convolution */
    Pool pool;     /* that a convolution applies to its y; its second result is then the winner */
    bool unpools;  /* it is a convolution whose operands are those of an OP_POOLED_CONV_GRAD */
    LibraryEpilogue library_epilogue; /* whose bias is the third operand */
    ProductShapes shapes;             /* of a contraction, as its implementation has padded them */
    Value source;                     /* the node of the plan's graph that it stands for, if any */
    Attributes as;                    /* that node's */
    /* Buffers. `out` is in SPACE_REGISTER if there is an epilogue. `more` has one for each further
     * result of the op, or -1 if nothing reads that. See also step_sums_columns. */
    int in[MAX_INPUTS], out, more[MAX_RESULTS - 1];
} Product;

/* The threads of a reduction work in teams. A team is `across` threads wide, over the columns of
 * the result, and `down` threads deep, over the terms of each sum. See cuda/kernels/reduce.cuh. */
typedef struct {
    Reduction reduction; /* a kernel's, or the one that a product amounts to */
    int rows;            /* each is reduced by itself, or with `over_batch` all together */
    int lanes;           /* consecutive elements that a thread loads at once */
    int across, down;
    int splits; /* the teams among which each sum is split */
    int stores; /* results that are stored for each element, and not reduced */
    int burst;  /* terms that a thread loads before it uses any; 0 leaves that to the template */
} Teams;

/* A product is cut into tiles of `down` by `across`, in a unit of its implementation's. */
typedef struct {
    int down, across;
    int splits; /* the tiles among which each sum is split */
    /* The stages of the ring in shared memory through which operands stream. In a resident block, 0
     * means that all of w is there at once. */
    int stages;
    int warps; /* of a banded convolution: the tiles of one block */
} Tiling;

/* How a step's work is divided among a GPU's threads. */
typedef struct {
    int threads;
    int lanes; /* consecutive elements that each run of the step's kernel takes */
    union {
        Teams teams;
        Tiling tiling;
        int depth; /* of a map: the runs of the kernel that one thread makes side by side */
    };
    /* A buffer that only this step uses, or 0. It holds partial sums, or rings of streamed
     * weights. */
    int workspace;
    int counter, counters; /* the first of Plan.counters that it uses, and how many */
    /* Of a map in a grid that transposes, the lines that it writes; or 0. Neighbouring threads take
     * the same elements of neighbouring lines: see `woven` in cuda/kernels/map.cuh. */
    int woven_lines;
    Partition partition; /* of its kernel, if the blocks of its launch each take a part of a row */
    int phase;           /* in a resident launch, the barriers before the step */
    bool among_twins;    /* its work is divided among the launch's twins: see launch.h */
    int first_warp;      /* in a resident launch, the warp that its threads start at */
} Mapping;

typedef enum { STEP_KERNEL, STEP_PRODUCT } StepKind;

typedef struct {
    StepKind kind;
    int wave;
    int region;    /* steps of a wave with the same one share a resident launch; 0 for none */
    Kernel kernel; /* for a product, its epilogue; empty if it takes none */
    Product product;
    Mapping mapping;
    Position position;
    const char *label;
} Step;

/* The choices that a GPU's plan rests on. compile/gpu/search.c compiles a few, and keeps the best.
 * cuda/choice.c saves every member with the run. */
typedef struct {
    bool resident;          /* products may run in resident blocks, and those may exchange sums */
    int block_rows;         /* rows of the batch that each resident block takes */
    int64_t block_elements; /* the most elements that one value may have in those rows */
    bool paired;            /* two blocks share a multiprocessor, and its shared memory */
    /* Resident blocks take only small dense layers that see one vector for each sample. The other
     * products are cut into tiles, which can use every multiprocessor. */
    bool tiled;
} Strategy;

typedef struct Launch Launch;
typedef struct Bucket Bucket;

typedef struct {
    const Graph *graph; /* as pass_rewrite left it */
    Target target;
    int batch_size;
    Strategy strategy;
    /* The model recomputes values, and so wants memory more than time. The gradients that resident
     * blocks leave are then added up as they come, and do not all wait for the update. */
    bool saves_memory;

    VEC(Buffer) buffers;
    VEC(Step) steps;
    IndexPool indices;
    VEC(float) literals;
    int *outputs;   /* for each of the graph's, an fp32 scratch buffer that lasts to the end */
    bool *shadowed; /* for each state slot, whether a step reads its shadow */
    int64_t scratch_bytes;

    Engine engine;           /* the one chosen; never ENGINE_AUTO */
    VEC(Launch) launches;    /* how a GPU runs the steps (compile/gpu/launch.h); none for the CPU */
    VEC(Bucket) buckets;     /* and its all-reduces, which are in no launch */
    int counters;            /* words for split sums and mailboxes; zero between launches */
    VEC(const char *) notes; /* why the resident engine left something to the library engine */
} Plan;

/* Scratch buffers start at multiples of this many bytes. */
enum { PLAN_ALIGN = 256 };

/* For target_cpu(), every buffer but a field is fp32, and none is a shadow. */
bool plan_compile(Arena *arena, const Graph *graph, Target target, int batch_size, Plan *plan,
                  Error *error);
/* The first half of that: a plan with only its rewritten graph, its target and its batch size. */
bool plan_begin(Arena *arena, const Graph *graph, Target target, int batch_size, Plan *plan,
                Error *error);

/* What `check --plan` shows. */
const char *plan_text(const Plan *plan, Arena *arena);
/* What a step does, and the shape that it writes. */
const char *plan_step_text(const Plan *plan, const Step *step, Arena *arena);
