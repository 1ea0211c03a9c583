#include "program/embeddings.h"

const FieldColumn *embeddings_first(const Field *field)
{
    for (int i = 0; i < field->column_count && field->rank == 1; i++)
        if (field->columns[i].embedding)
            return &field->columns[i];
    return NULL;
}

/* The vectors start small, so that a category which training seldom meets has little effect. */
static Value embed(Lowering *lw, const Field *field, const FieldColumn *column, int ordinal,
                   Value stored)
{
    Graph *g = lw->graph;
    Site outer = lw->site;
    lowering_enter_layer(lw, arena_format(g->arena, "%s.embedding%d", field->name, ordinal),
                         "embedding");
    Value index =
        ir_reshape(g, ir_slice(g, stored, 0, column->first, column->first + 1), (Shape){0});
    Value table =
        lowering_parameter(lw, "weight", SHAPE(column->words.count + 1, column->embedding),
                           (Init){INIT_NORMAL, .spread = 0.1});
    Value vector = ir_lookup(g, table, index);
    lowering_note_shapes(lw, index, vector);
    lw->site = outer;
    return vector;
}

/* By halves, so that an element is found in few steps. */
static Value join(Graph *g, const Value *parts, int count)
{
    if (count == 1)
        return parts[0];
    Value first = join(g, parts, count / 2);
    return ir_concat(g, first, join(g, parts + count / 2, count - count / 2), 0);
}

Value embeddings_apply(Lowering *lw, const Field *field, Value stored, Value scaled)
{
    Graph *g = lw->graph;
    if (!embeddings_first(field))
        return scaled;
    VEC(Value) parts = {0};
    int64_t done = 0;
    int ordinal = 0;
    for (int i = 0; i < field->column_count; i++) {
        const FieldColumn *column = &field->columns[i];
        if (!column->embedding)
            continue;
        if (column->first > done)
            VEC_PUSH(g->arena, parts, ir_slice(g, scaled, 0, done, column->first));
        VEC_PUSH(g->arena, parts, embed(lw, field, column, ++ordinal, stored));
        done = column->first + 1;
    }
    if (done < field->dim[0])
        VEC_PUSH(g->arena, parts, ir_slice(g, scaled, 0, done, field->dim[0]));
    return join(g, parts.items, parts.count);
}
