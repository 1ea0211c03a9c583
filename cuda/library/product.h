/* A plan's products as calls to the libraries. */
#pragma once

#include "base/table.h"
#include "compile/plan.h"
#include "library/tune.h"

/* The calls of all of a back end's plans. Products that pose the same problem share one. */
typedef struct {
    Tuner tuner;
    Table indices; /* by problem_text */
    VEC(LibraryCall *) calls;
} LibraryCalls;

typedef struct {
    LibraryCall *call;
    int in[2], out; /* the plan's buffers, in the order of the call's operands */
    int bias;       /* if the call's problem has one */
} LibraryProduct;

/* `tuning` is Job.tuning. */
LibraryCalls library_calls_new(Gpu *gpu, const char *tuning);
void library_calls_free(LibraryCalls *calls);

/* As matmul_open or conv_open. */
bool library_call_open(Gpu *gpu, const Problem *problem, LibraryCall **call, Error *error);
/* Finds or makes the product's call, with its kernel chosen. */
bool library_product(LibraryCalls *calls, const Plan *plan, const Product *product,
                     LibraryProduct *bound, Error *error);
/* Fills in only the buffers of `bound`. */
Problem product_problem(const Plan *plan, const Product *product, LibraryProduct *bound);

/* Whether library calls must follow each other on one stream. */
bool library_calls_are_serial(Gpu *gpu);
