/* Choosing the loops of a TileProgram. */
#include "backend/cpu/kernel.h"

#include "base/numbers.h"
#include "compile/kernel.h"

enum { ANY = -1, MOST_NODES = 12 };

static const int trees[PATTERN_COUNT][MOST_NODES] = {
#define PATTERN(name, formula, ...) {__VA_ARGS__},
#include "backend/cpu/patterns.def"
#undef PATTERN
};

/* How far a tree has been matched. */
typedef struct {
    const int *node; /* the next of the tree */
    int leaves[MAP_OPERANDS], leaf_count;
    int ops[MOST_NODES], op_count; /* the first is the root */
} Match;

/* Advances the match over one subtree, or returns false and leaves it as it was. An op can be
 * absorbed only if nothing else reads it, and is worth it only if it is computed for each element.
 */
static bool match_subtree(const TileOp *ops, const int *readers, int number, Match *match)
{
    if (*match->node == ANY) {
        match->node++;
        match->leaves[match->leaf_count++] = number;
        return true;
    }
    const Instr *instr = ops[number].instr;
    if (instr->kind != INSTR_SCALAR || (int)instr->op != *match->node || ops[number].uniform ||
        (match->op_count > 0 && readers[number] > 1))
        return false;
    int orders = instr->op == OP_ADD || instr->op == OP_MUL ? 2 : 1;
    for (int swapped = 0; swapped < orders; swapped++) {
        Match attempt = *match;
        attempt.node++;
        attempt.ops[attempt.op_count++] = number;
        bool matches = true;
        for (int k = 0; matches && k < instr_arity(instr); k++)
            matches = match_subtree(ops, readers, instr->arg[k ^ swapped], &attempt);
        if (matches) {
            *match = attempt;
            return true;
        }
    }
    return false;
}

/* The unused operands repeat the first. */
static void set_operands(TileOp *op, const int *args, int arity)
{
    op->arity = arity;
    for (int k = 0; k < MAP_OPERANDS; k++)
        op->args[k] = args[k < arity ? k : 0];
}

static void choose_loop(const Simd *simd, TileOp *ops, const int *readers, int number)
{
    TileOp *op = &ops[number];
    op->loop = simd->map[op->instr->op];
    for (int pattern = 0; pattern < PATTERN_COUNT; pattern++) {
        Match match = {.node = trees[pattern]};
        if (!match_subtree(ops, readers, number, &match))
            continue;
        op->loop = simd->pattern[pattern];
        set_operands(op, match.leaves, match.leaf_count);
        for (int i = 1; i < match.op_count; i++)
            ops[match.ops[i]].absorbed = true;
        return;
    }
}

void kernel_choose_loops(Arena *arena, const Simd *simd, TileProgram *program)
{
    const Kernel *kernel = program->kernel;
    int *readers = ARENA_ARRAY(arena, int, kernel->instrs.count);
    VEC_EACH (instr, kernel->instrs)
        for (int k = 0; k < instr_arity(instr); k++)
            readers[instr->arg[k]]++;
    VEC_EACH (result, kernel->results)
        readers[result->instr]++;
    /* From the last back, so that a large tree is matched before its parts are. */
    for (int number = kernel->instrs.count - 1; number >= 0; number--) {
        TileOp *op = &program->ops[number];
        if (op->absorbed)
            continue;
        set_operands(op, op->instr->arg, instr_arity(op->instr));
        if (op->instr->kind == INSTR_SCALAR)
            choose_loop(simd, program->ops, readers, number);
    }
}
