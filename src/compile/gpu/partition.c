#include "compile/gpu/partition.h"

#include "base/numbers.h"
#include "compile/kernel.h"

/* What is known of an index. Within part p it is `factor` * p, plus some multiple of `period`, plus
 * a number from `low` to `high`. */
typedef struct {
    int64_t factor, period, low, high;
    bool unknown;
} Form;

static const Form UNKNOWN = {.unknown = true};

static Form form_of(const IndexPool *pool, Index x, Partition partition);

static Form form_of_sum(const IndexPool *pool, const IndexNode *node, Partition partition)
{
    Form sum = {.low = node->constant, .high = node->constant};
    for (int i = 0; i < node->term_count; i++)
        sum.factor +=
            node->terms[i].factor * form_of(pool, (Index)node->terms[i].atom, partition).factor;
    for (int i = 0; i < node->term_count; i++) {
        int64_t factor = node->terms[i].factor;
        Form term = form_of(pool, (Index)node->terms[i].atom, partition);
        sum.unknown |= term.unknown || factor < 0;
        if (sum.factor && !term.factor && factor % (sum.factor * partition.parts) == 0) {
            sum.period = gcd64(sum.period, factor);
        } else {
            sum.period = gcd64(sum.period, factor * term.period);
            sum.low += factor * term.low;
            sum.high += factor * term.high;
        }
    }
    return sum;
}

/* The form of x / divisor or of x % divisor, as `node` says. */
static Form form_of_division(const IndexNode *node, Form x, int64_t parts)
{
    int64_t divisor = node->constant;
    int64_t period = gcd64(x.period, divisor);
    const Form constant = {.low = node->low, .high = node->high};
    if (x.low < 0)
        return UNKNOWN;
    if (x.factor % divisor == 0 && x.period % divisor == 0) /* The part is in the quotient. */
        return node->kind == INDEX_MOD ? constant
                                       : (Form){x.factor / divisor, x.period / divisor,
                                                x.low / divisor, .high = x.high / divisor};
    if (x.factor * (parts - 1) + x.high < period) /* It is in the remainder. */
        return node->kind == INDEX_DIV
                   ? constant
                   : (Form){x.factor, period == divisor ? 0 : period, x.low, .high = x.high};
    return UNKNOWN;
}

static Form form_of(const IndexPool *pool, Index x, Partition partition)
{
    const IndexNode *node = index_node(pool, x);
    if (node->kind == INDEX_ELEMENT) {
        int64_t period = partition.parts * partition.span;
        return (Form){partition.span, node->high < period ? 0 : period, .high = partition.span - 1};
    }
    if (node->kind == INDEX_SUM)
        return form_of_sum(pool, node, partition);
    Form operand = form_of(pool, node->operand, partition);
    if (operand.unknown || (operand.factor && node->kind == INDEX_CLAMP))
        return UNKNOWN;
    return operand.factor ? form_of_division(node, operand, partition.parts)
                          : (Form){.low = node->low, .high = node->high};
}

int64_t partition_loaded_span(const Plan *plan, const Instr *load, Partition partition)
{
    int64_t count = shape_count(plan->buffers.items[load->buffer].shape);
    if (partition.parts == 1)
        return count;
    Form at = form_of(&plan->indices, load->index, partition);
    int64_t period = at.factor * partition.parts;
    bool proved = load->kind == INSTR_LOAD && !at.unknown && at.factor > 0 &&
                  at.period % period == 0 && at.low >= 0 && at.high < at.factor &&
                  count % period == 0;
    return proved ? at.factor : 0;
}

bool partition_keeps_sums_whole(const Kernel *kernel, Partition partition)
{
    const Reduction *reduction = &kernel->reduction;
    return partition.parts == 1 || !kernel_reduces(kernel) ||
           reduction->inner % (partition.parts * partition.span) == 0 ||
           partition.span % (reduction->extent * reduction->inner) == 0;
}

int64_t partition_writer_span(const Kernel *kernel, int buffer, Partition partition)
{
    const Reduction *reduction = &kernel->reduction;
    int64_t span = partition.span;
    if (partition.parts == 1)
        return kernel->count;
    VEC_EACH (result, kernel->results)
        if (result->buffer == buffer && result_reduces(result) &&
            reduction->inner % (partition.parts * partition.span))
            span = partition.span % reduction->inner ? 0 : partition.span * reduction->extent;
    return span && partition_keeps_sums_whole(kernel, (Partition){partition.parts, span}) ? span
                                                                                          : 0;
}
