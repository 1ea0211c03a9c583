/* What the passes share. */
#include "base/numbers.h"
#include "compile/passes.h"

typedef struct {
    int64_t op, elements[3];
} ProductSizes;

/* Products of the same sizes are blamed together, so that a deep model is not compiled again for
 * each of its layers. */
static ProductSizes sizes_of(const Graph *g, Value product)
{
    const Node *node = graph_node(g, product);
    return (ProductSizes){node->op,
                          {shape_count(graph_node(g, node->in[0])->shape),
                           shape_count(graph_node(g, node->in[1])->shape),
                           shape_count(node->shape)}};
}

void compiler_blame(Compiler *c, Value product)
{
    ProductSizes sizes = sizes_of(c->plan->graph, product);
    table_intern(c->too_large, &sizes, sizeof sizes, 1);
}

bool compiler_blames(const Compiler *c, Value product)
{
    ProductSizes sizes = sizes_of(c->plan->graph, product);
    return table_get(c->too_large, &sizes, sizeof sizes) != TABLE_ABSENT;
}

int compiler_add_buffer(Compiler *c, Buffer buffer)
{
    VEC_PUSH(c->arena, c->plan->buffers, buffer);
    return c->plan->buffers.count - 1;
}

Buffer compiler_state_buffer(const Compiler *c, int slot, Storage storage)
{
    const Slot *entry = &c->graph->state->slots.items[slot];
    return (Buffer){storage == STORAGE_BF16 ? SPACE_SHADOW : SPACE_STATE, storage, entry->shape,
                    entry->offset * storage_size(storage), .slot = slot};
}

const Product *compiler_product(const Compiler *c, Value value)
{
    int place = table_get(&c->product_of, &value, sizeof value);
    return place == TABLE_ABSENT ? NULL : &c->products.items[place];
}

Value skip_reshapes(const Graph *g, Value value)
{
    while (graph_node(g, value)->op == OP_RESHAPE)
        value = graph_node(g, value)->in[0];
    return value;
}

void plan_sort_steps(Compiler *c)
{
    Plan *plan = c->plan;
    int64_t waves = 0;
    VEC_EACH (step, plan->steps)
        waves = max64(waves, step->wave + 1);
    int *next = ARENA_ARRAY(c->scratch, int, waves + 1);
    VEC_EACH (step, plan->steps)
        next[step->wave + 1]++;
    for (int wave = 1; wave < waves; wave++)
        next[wave] += next[wave - 1];
    const Step *unsorted =
        arena_copy(c->scratch, plan->steps.items, (size_t)plan->steps.count * sizeof(Step));
    for (int i = 0; i < plan->steps.count; i++)
        plan->steps.items[next[unsorted[i].wave]++] = unsorted[i];
}
