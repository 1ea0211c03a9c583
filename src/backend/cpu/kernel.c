/* Turning a Kernel into a TileProgram. */
#include "backend/cpu/kernel.h"

#include "base/numbers.h"
#include "compile/kernel.h"

enum {
    PART_ELEMENTS = 8 << 10,    /* an unbatched kernel is cut into parts of no fewer */
    STREAM_ELEMENTS = 64 << 10, /* a buffer of so many is unlikely to be in cache */
};

static bool has_index(const Instr *instr)
{
    return instr->kind != INSTR_CONST && instr->kind != INSTR_CONTROL &&
           instr->kind != INSTR_SCALAR;
}

static bool is_uniform(const Plan *plan, const TileOp *ops, const Instr *instr)
{
    for (int i = 0; i < instr_arity(instr); i++)
        if (!ops[instr->arg[i]].uniform)
            return false;
    if (!has_index(instr))
        return true;
    const IndexNode *index = index_node(&plan->indices, instr->index);
    bool by_row = instr_reads_buffer(instr) ? plan->buffers.items[instr->buffer].shape.batched
                                            : instr->per_row;
    return index->low == index->high && !by_row;
}

/* It decides only which way a product is computed, so a poor guess costs no more than some time. */
static double guess_density(const TaskList *list, const TileOp *ops, const TileOp *op)
{
    const Instr *instr = op->instr;
    if (instr->kind != INSTR_SCALAR)
        return instr->kind == INSTR_LOAD ? list->cells.items[op->cell].density
                                         : instr->kind != INSTR_CONST || instr->number != 0;
    const TileOp *a = &ops[instr->arg[0]];
    const TileOp *b = &ops[instr->arg[1]];
    switch (instr->op) {
    case OP_LESS: /* a relu's gate, or dropout */
        return 0.5;
    case OP_EQUAL: /* with a constant, a test for padding; otherwise for a pool's winner */
        return b->instr->kind == INSTR_CONST ? 1 : 0.25;
    case OP_SELECT:
        return a->density * b->density + (1 - a->density) * ops[instr->arg[2]].density;
    case OP_MUL:
        return a->density * b->density;
    case OP_ADD:
        return 1 - (1 - a->density) * (1 - b->density);
    default:
        return 1;
    }
}

/* A register is free again after its last use, so a long kernel still touches little memory. */
static void assign_registers(Arena *arena, TileProgram *program)
{
    const Kernel *kernel = program->kernel;
    int *last_use = ARENA_ARRAY(arena, int, kernel->instrs.count);
    for (int i = 0; i < kernel->instrs.count; i++)
        for (int k = 0; k < program->ops[i].arity; k++)
            last_use[program->ops[i].args[k]] = i;
    VEC_EACH (result, kernel->results)
        last_use[result->instr] = -1;

    VEC(int64_t) unused = {0};
    program->register_floats = REGISTER_FLOATS;
    for (int i = 0; i < kernel->instrs.count; i++) {
        TileOp *op = &program->ops[i];
        if (op->absorbed)
            continue;
        if (!op->uniform && unused.count) {
            op->place = unused.items[--unused.count];
        } else {
            op->place = program->register_floats;
            program->register_floats += op->uniform ? SIMD_BLOCK : REGISTER_FLOATS;
        }
        for (int k = 0; k < op->arity; k++) {
            int arg = op->args[k];
            if (last_use[arg] == i && !program->ops[arg].uniform) {
                VEC_PUSH(arena, unused, program->ops[arg].place);
                last_use[arg] = -1;
            }
        }
    }
}

/* The index's value at every `every`th element, as int32_t or as float. Kernels share these. */
static const void *tabulate(Tables *tables, Index index, int64_t count, int64_t every, bool floats)
{
    int64_t key[] = {index, count, every, floats};
    int number = table_intern(&tables->known, key, sizeof key, tables->tables.count);
    if (number < tables->tables.count)
        return tables->tables.items[number];
    void *table = arena_try_alloc(tables->arena, (size_t)(count / every + SIMD_BLOCK), 4);
    for (int64_t i = 0; table && i < count / every; i++) {
        int64_t value = index_evaluate(tables->indices, index, i * every);
        if (floats)
            ((float *)table)[i] = (float)value;
        else
            ((int32_t *)table)[i] = (int32_t)value;
    }
    VEC_PUSH(tables->arena, tables->tables, table);
    return table;
}

/* Operand.blocks for a tile of several whole rows, which lie `stride` apart. */
static const int32_t *blocks_of_rows(Arena *arena, const int32_t *row, int64_t count,
                                     int64_t stride)
{
    int32_t *blocks = ARENA_ARRAY(arena, int32_t, TILE_BLOCKS);
    int64_t width = count / SIMD_BLOCK;
    for (int64_t i = 0; i < TILE_BLOCKS; i++)
        blocks[i] = (int32_t)(i / width * stride + row[i % width]);
    return blocks;
}

static bool prepare_op(TileOp *op, Tables *tables, int64_t count)
{
    Index index = op->instr->index;
    IndexRun run = index_run(tables->indices, index, count);
    op->index = (IndexTable){(int32_t)run.length, (int32_t)run.step, NULL};
    if (op->instr->kind == INSTR_INDEX) {
        op->table = tabulate(tables, index, op->uniform ? 1 : count, 1, true);
        return op->table;
    }
    op->index.offsets = tabulate(tables, index, count, run.length, false);
    bool several_rows = 2 * count <= TILE_FLOATS;
    if (op->instr->kind == INSTR_LOAD && op->may_alias && run.step &&
        run.length % SIMD_BLOCK == 0 && (run.length < count || several_rows))
        op->blocks = tabulate(tables, index, count, SIMD_BLOCK, false);
    if (op->blocks && several_rows)
        op->blocks = op->row_stride < INT32_MAX / TILE_BLOCKS
                         ? blocks_of_rows(tables->arena, op->blocks, count, op->row_stride)
                         : NULL;
    return op->index.offsets;
}

static bool prepare(Task *task, Tables *tables, __attribute__((unused)) int rows)
{
    TileProgram *program = task->detail;
    const Kernel *kernel = program->kernel;
    for (int i = 0; i < kernel->instrs.count; i++)
        if (has_index(program->ops[i].instr) &&
            !prepare_op(&program->ops[i], tables, kernel->count))
            return false;
    return true;
}

static void add_reads(TaskList *list, TileProgram *program, Task *task)
{
    for (int i = 0; i < program->kernel->instrs.count; i++) {
        const Instr *instr = &program->kernel->instrs.items[i];
        TileOp *op = &program->ops[i];
        *op = (TileOp){.instr = instr, .store = -1};
        op->uniform = is_uniform(list->plan, program->ops, instr);
        if (instr_reads_buffer(instr)) {
            op->cell = tasks_cell(list, instr->buffer);
            const Cell *cell = &list->cells.items[op->cell];
            op->may_alias = cell->space != SPACE_FIELD;
            op->row_stride = cell->kind == CELL_PER_ROW ? cell->floats : 0;
            VEC_PUSH(list->arena, task->reads, op->cell);
        }
        op->density = guess_density(list, program->ops, op);
    }
}

/* Returns, for each result, the cell that its sum over the batch belongs in, or -1. */
static int *add_writes(TaskList *list, TileProgram *program, Task *task)
{
    const Kernel *kernel = program->kernel;
    int *totals = ARENA_ARRAY(list->arena, int, kernel->results.count);
    for (int i = 0; i < kernel->results.count; i++) {
        const Result *result = &kernel->results.items[i];
        TileOp *op = &program->ops[result->instr];
        int cell = tasks_cell(list, result->buffer);
        totals[i] = result->kind == RESULT_SUM && kernel->reduction.over_batch ? cell : -1;
        if (totals[i] >= 0)
            cell = tasks_new_partial(list, cell);
        if (result->kind == RESULT_STORE)
            list->cells.items[cell].density = op->density;
        if (result->kind == RESULT_STORE && op->instr->kind == INSTR_SCALAR && !op->uniform)
            op->store = cell;
        op->may_alias = false; /* an earlier result may assign what it loads */
        program->targets[i] = cell;
        VEC_PUSH(list->arena, task->writes, cell);
    }
    return totals;
}

/* Memory would idle while a tile is computed, so each op asks for a share of the next tile. */
static void plan_prefetches(const TaskList *list, TileProgram *program)
{
    const Kernel *kernel = program->kernel;
    if (kernel->batched || kernel->count < STREAM_ELEMENTS)
        return;
    VEC(TileOp *) carriers = {0};
    program->streams.count = 0;
    for (TileOp *op = program->ops; op < program->ops + kernel->instrs.count; op++) {
        op->ahead = (Prefetch){0};
        if (op != program->given && instr_loads_in_place(list->plan, kernel, op->instr))
            VEC_PUSH(list->arena, program->streams, op->cell);
        else if (!op->uniform && !op->absorbed)
            VEC_PUSH(list->arena, carriers, op);
    }
    int streams = program->streams.count;
    int shares = streams ? carriers.count / streams : 0;
    for (int i = 0; i < shares * streams; i++) {
        int share = i % shares;
        carriers.items[i]->ahead = (Prefetch){program->streams.items[i / shares],
                                              TILE_BLOCKS * share / shares * SIMD_BLOCK,
                                              TILE_BLOCKS * (share + 1) / shares * SIMD_BLOCK};
    }
}

/* Tiles and parts end, where they can, where the reduction's slices do. */
static void choose_cuts(TileProgram *program)
{
    const Kernel *kernel = program->kernel;
    int64_t inner = max64(kernel->reduction.inner, 1);
    int64_t unit = inner / gcd64(inner, SIMD_BLOCK) * SIMD_BLOCK;
    program->tile_width = (int32_t)(unit <= TILE_FLOATS ? TILE_FLOATS / unit * unit : TILE_FLOATS);

    int64_t least = max64(PART_ELEMENTS, ceil_div(kernel->count, MAX_PIECES));
    int64_t whole = kernel->reduction.extent ? kernel->reduction.extent * inner : TILE_FLOATS;
    program->part_elements = kernel->batched ? kernel->count : round_up(least, whole);
}

void kernel_add_tasks(TaskList *list, const Kernel *kernel)
{
    TileProgram *program = ARENA_NEW(list->arena, TileProgram);
    program->kernel = kernel;
    program->ops = ARENA_ARRAY(list->arena, TileOp, kernel->instrs.count);
    program->targets = ARENA_ARRAY(list->arena, int, kernel->results.count);
    Task task = {.prepare = prepare, .run = kernel_run, .detail = program};
    add_reads(list, program, &task);
    const int *totals = add_writes(list, program, &task);
    kernel_choose_loops(list->arena, list->simd, program);
    assign_registers(list->arena, program);
    choose_cuts(program);
    plan_prefetches(list, program);

    task.batched = kernel->batched;
    task.parts = (int)ceil_div(kernel->count, program->part_elements);
    task.cycles = (double)(kernel->count + SIMD_BLOCK) * (kernel->instrs.count + 1) / 4;
    task.workspace_bytes = program->register_floats * (int64_t)sizeof(float) +
                           kernel->instrs.count * (int64_t)sizeof(Operand);
    VEC_PUSH(list->arena, list->tasks, task);
    for (int i = 0; i < kernel->results.count; i++)
        if (totals[i] >= 0)
            tasks_add_total(list, program->targets[i], totals[i]);
}

bool kernel_take_given(const TaskList *list, const Task *task, int cell)
{
    if (task->run != kernel_run || task->batched)
        return false;
    TileProgram *program = task->detail;
    const Kernel *kernel = program->kernel;
    VEC_EACH (result, kernel->results)
        if (result->kind != RESULT_ASSIGN)
            return false;
    for (const TileOp *op = program->ops; op < program->ops + kernel->instrs.count; op++)
        if (instr_loads_in_place(list->plan, kernel, op->instr) && op->cell == cell)
            program->given = op;
    plan_prefetches(list, program);
    return program->given;
}
