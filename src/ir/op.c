#include "ir/op.h"

#include "base/error.h"

#include <math.h>

typedef struct {
    const char *name;
    int arity;
    OpKind kind;
    int further_results;
} OpInfo;

static const OpInfo ops[OP_COUNT] = {
    [OP_NONE] = {"none", 0, .kind = OP_KIND_SOURCE},
    [OP_CONST] = {"const", 0, .kind = OP_KIND_SOURCE},
    [OP_LITERAL] = {"literal", 0, .kind = OP_KIND_SOURCE},
    [OP_STATE] = {"state", 0, .kind = OP_KIND_SOURCE},
    [OP_FIELD] = {"field", 0, .kind = OP_KIND_SOURCE},
    [OP_RANDOM] = {"random", 0, .kind = OP_KIND_SOURCE},
    [OP_IOTA] = {"iota", 0, .kind = OP_KIND_SOURCE},
    [OP_CONTROL] = {"control", 0, .kind = OP_KIND_SOURCE},
    [OP_RESHAPE] = {"reshape", 1, .kind = OP_KIND_VIEW},
    [OP_TRANSPOSE] = {"transpose", 1, .kind = OP_KIND_VIEW},
    [OP_BROADCAST] = {"broadcast", 1, .kind = OP_KIND_VIEW},
    [OP_SLICE] = {"slice", 1, .kind = OP_KIND_VIEW},
    [OP_PAD] = {"pad", 1, .kind = OP_KIND_VIEW},
    [OP_CONCAT] = {"concat", 2, .kind = OP_KIND_VIEW},
    [OP_STOP_GRAD] = {"stop_grad", 1, .kind = OP_KIND_VIEW},
    [OP_COPY] = {"copy", 1, .kind = OP_KIND_VIEW},
    [OP_LOOKUP] = {"lookup", 2, .kind = OP_KIND_VIEW},
    [OP_SUM] = {"sum", 1, .kind = OP_KIND_REDUCTION},
    [OP_LARGEST] = {"largest", 1, .kind = OP_KIND_REDUCTION},
    [OP_BATCH_SUM] = {"batch_sum", 1, .kind = OP_KIND_REDUCTION},
    [OP_MAX_POOL] = {"max_pool", 1, .kind = OP_KIND_POOL},
    [OP_POOL_WINNER] = {"pool_winner", 1, .kind = OP_KIND_POOL},
    [OP_MAX_POOL_GRAD] = {"max_pool_grad", 2, .kind = OP_KIND_POOL},
    [OP_SUM_POOL] = {"sum_pool", 1, .kind = OP_KIND_POOL},
    [OP_SUM_POOL_GRAD] = {"sum_pool_grad", 1, .kind = OP_KIND_POOL},
    [OP_PATCHES] = {"patches", 1, .kind = OP_KIND_POOL},
    [OP_MATMUL] = {"matmul", 2, .kind = OP_KIND_PRODUCT},
    [OP_CONV] = {"conv", 2, .kind = OP_KIND_PRODUCT},
    [OP_POOLED_CONV_GRAD] = {"pooled_conv_grad", 3, .kind = OP_KIND_PRODUCT},
    [OP_BIASED_MATMUL] = {"biased_matmul", 3, .kind = OP_KIND_PRODUCT},
    [OP_RECTIFIED_MATMUL] = {"rectified_matmul", 3, .kind = OP_KIND_PRODUCT},
    [OP_LOOKUP_GRAD] = {"lookup_grad", 2, .kind = OP_KIND_PRODUCT},
    [OP_RECUR] = {"recur", 4, OP_KIND_PRODUCT, .further_results = 2},
    [OP_RECUR_GRAD] = {"recur_grad", 4, OP_KIND_PRODUCT, .further_results = 2},
    [OP_ATTENTION] = {"attention", 3, .kind = OP_KIND_PRODUCT, .further_results = 1},
    [OP_ATTENTION_GRAD] = {"attention_grad", 6, .kind = OP_KIND_PRODUCT, .further_results = 1},
    [OP_CROSS_ENTROPY] = {"cross_entropy", 3, OP_KIND_PRODUCT, .further_results = 1},
    [OP_RESULT] = {"result", 1, .kind = OP_KIND_PRODUCT},
    [OP_ALL_REDUCE] = {"all_reduce", 1, .kind = OP_KIND_COLLECTIVE},
#define SCALAR_OP(id, name, arity, formula) [OP_##id] = {#name, arity, .kind = OP_KIND_SCALAR},
#include "ir/scalar_ops.def"
#undef SCALAR_OP
};

const char *op_name(Op op)
{
    return ops[op].name;
}

int op_arity(Op op)
{
    return ops[op].arity;
}

int op_result_count(Op op)
{
    return 1 + ops[op].further_results;
}

OpKind op_kind(Op op)
{
    return ops[op].kind;
}

bool op_is_contraction(Op op)
{
    return op == OP_MATMUL || op == OP_CONV;
}

double op_apply(Op op, double a, double b, double c)
{
    switch (op) {
#define SCALAR_OP(id, name, arity, formula)                                                        \
    case OP_##id:                                                                                  \
        return formula;
#include "ir/scalar_ops.def"
#undef SCALAR_OP
    default:
        BUG("%s is not a scalar op", op_name(op));
    }
}
