#include "library/conv.h"

#include "base/numbers.h"

#include <string.h>

/* A tensor's id is 1 more than its place among the product's operands and result. */
enum { TENSORS = 3, MAX_CONFIGS = 64 };

/* An engine with its settings, and the plan that is built from that on first need. */
typedef struct {
    Descriptor config, plan;
    LibraryKernel kernel;
} ConvEngine;

typedef struct {
    LibraryCall call;
    ConvContext context;
    VEC(Descriptor) owned;
    Descriptor graph;
    VEC(ConvEngine) engines;
    Descriptor plan; /* the selected engine's */
} Conv;

/* Like the graph builder, it keeps its first failure and ignores later calls. */
typedef struct {
    Conv *conv;
    cudnnStatus_t status;
} Builder;

static bool builder_check(const Builder *b, Error *error)
{
    if (b->status == CUDNN_STATUS_SUCCESS)
        return true;
    const Cudnn *cudnn = b->conv->context.cudnn;
    char detail[512] = "";
    cudnn->cudnnGetLastErrorString(detail, sizeof detail);
    detail[strcspn(detail, "\n")] = '\0';
    return error_set(error, STATUS_SYSTEM, "cuDNN %s failed: %s %s", cudnn->version,
                     cudnn->cudnnGetErrorString(b->status), detail);
}

static Descriptor create(Builder *b, cudnnBackendDescriptorType_t type)
{
    Descriptor descriptor = NULL;
    if (!b->status)
        b->status = b->conv->context.cudnn->cudnnBackendCreateDescriptor(type, &descriptor);
    if (descriptor)
        VEC_PUSH(b->conv->context.arena, b->conv->owned, descriptor);
    return descriptor;
}

static void set(Builder *b, Descriptor descriptor, cudnnBackendAttributeName_t name,
                cudnnBackendAttributeType_t type, int64_t count, const void *values)
{
    if (!b->status)
        b->status =
            b->conv->context.cudnn->cudnnBackendSetAttribute(descriptor, name, type, count, values);
}

static void set_number(Builder *b, Descriptor descriptor, cudnnBackendAttributeName_t name,
                       int64_t value)
{
    set(b, descriptor, name, CUDNN_TYPE_INT64, 1, &value);
}

static void set_pair(Builder *b, Descriptor descriptor, cudnnBackendAttributeName_t name,
                     int height, int width)
{
    set(b, descriptor, name, CUDNN_TYPE_INT64, 2, (int64_t[]){height, width});
}

static void set_part(Builder *b, Descriptor descriptor, cudnnBackendAttributeName_t name,
                     Descriptor part)
{
    set(b, descriptor, name, CUDNN_TYPE_BACKEND_DESCRIPTOR, 1, &part);
}

/* Only tests plan for a described device. So a cuDNN before 9.8, which cannot, will do for
 * everything else. */
static void set_described_device(Builder *b, Descriptor descriptor, bool of_plan)
{
#if CUDNN_VERSION >= 90800
    set_part(b, descriptor,
             of_plan ? CUDNN_ATTR_EXECUTION_PLAN_DEVICEPROP : CUDNN_ATTR_ENGINEHEUR_DEVICEPROP,
             b->conv->context.device);
#else
    (void)descriptor;
    (void)of_plan;
    b->status = CUDNN_STATUS_NOT_SUPPORTED;
#endif
}

/* Returns how many values there are. */
static int64_t get(Builder *b, Descriptor descriptor, cudnnBackendAttributeName_t name,
                   cudnnBackendAttributeType_t type, int64_t room, void *values)
{
    int64_t count = 0;
    if (!b->status)
        b->status = b->conv->context.cudnn->cudnnBackendGetAttribute(descriptor, name, type, room,
                                                                     &count, values);
    return b->status ? 0 : min64(count, room);
}

static Descriptor finish(Builder *b, Descriptor descriptor)
{
    if (!b->status)
        b->status = b->conv->context.cudnn->cudnnBackendFinalize(descriptor);
    return descriptor;
}

/* The extents of x, w or y, channels last. */
typedef struct {
    int64_t dim[4];
} Extents;

/* cuDNN always lists the axes as N, C, H, W. It is the strides that say channels last. */
static Descriptor describe_tensor(Builder *b, Extents extents, bool is_bf16, int id)
{
    const int64_t *dim = extents.dim;
    const int64_t sizes[] = {dim[0], dim[3], dim[1], dim[2]};
    const int64_t strides[] = {dim[1] * dim[2] * dim[3], 1, dim[2] * dim[3], dim[3]};
    cudnnDataType_t type = is_bf16 ? CUDNN_DATA_BFLOAT16 : CUDNN_DATA_FLOAT;
    Descriptor tensor = create(b, CUDNN_BACKEND_TENSOR_DESCRIPTOR);
    set(b, tensor, CUDNN_ATTR_TENSOR_DATA_TYPE, CUDNN_TYPE_DATA_TYPE, 1, &type);
    set(b, tensor, CUDNN_ATTR_TENSOR_DIMENSIONS, CUDNN_TYPE_INT64, 4, sizes);
    set(b, tensor, CUDNN_ATTR_TENSOR_STRIDES, CUDNN_TYPE_INT64, 4, strides);
    set_number(b, tensor, CUDNN_ATTR_TENSOR_UNIQUE_ID, id);
    set_number(b, tensor, CUDNN_ATTR_TENSOR_BYTE_ALIGNMENT, 32);
    return finish(b, tensor);
}

/* cuDNN works out the groups from the channels of x and w. */
static Descriptor describe_window(Builder *b, const ConvProblem *p)
{
    const cudnnDataType_t arithmetic = CUDNN_DATA_FLOAT;
    const cudnnConvolutionMode_t mode = CUDNN_CROSS_CORRELATION;
    Descriptor conv = create(b, CUDNN_BACKEND_CONVOLUTION_DESCRIPTOR);
    set_number(b, conv, CUDNN_ATTR_CONVOLUTION_SPATIAL_DIMS, 2);
    set(b, conv, CUDNN_ATTR_CONVOLUTION_COMP_TYPE, CUDNN_TYPE_DATA_TYPE, 1, &arithmetic);
    set(b, conv, CUDNN_ATTR_CONVOLUTION_CONV_MODE, CUDNN_TYPE_CONVOLUTION_MODE, 1, &mode);
    set_pair(b, conv, CUDNN_ATTR_CONVOLUTION_FILTER_STRIDES, p->height.stride, p->width.stride);
    set_pair(b, conv, CUDNN_ATTR_CONVOLUTION_DILATIONS, p->height.dilation, p->width.dilation);
    set_pair(b, conv, CUDNN_ATTR_CONVOLUTION_PRE_PADDINGS, p->height.padding, p->width.padding);
    set_pair(b, conv, CUDNN_ATTR_CONVOLUTION_POST_PADDINGS, p->height.padding, p->width.padding);
    return finish(b, conv);
}

/* The names under which one form of convolution takes its parts. */
typedef struct {
    cudnnBackendDescriptorType_t type;
    cudnnBackendAttributeName_t window, alpha, beta, tensors[TENSORS];
} Form;

#define ATTRIBUTE(form, name) CUDNN_ATTR_OPERATION_CONVOLUTION_##form##_##name
#define FORM(type, form, first, second, result)                                                    \
    {                                                                                              \
        CUDNN_BACKEND_OPERATION_CONVOLUTION_##type##_DESCRIPTOR, ATTRIBUTE(form, CONV_DESC),       \
            ATTRIBUTE(form, ALPHA), ATTRIBUTE(form, BETA),                                         \
            {ATTRIBUTE(form, first), ATTRIBUTE(form, second), ATTRIBUTE(form, result)},            \
    }

static const Form forms[] = {
    [PROBLEM_CONV] = FORM(FORWARD, FORWARD, X, W, Y),
    [PROBLEM_CONV_GRAD_INPUT] = FORM(BACKWARD_DATA, BWD_DATA, DY, W, DX),
    [PROBLEM_CONV_GRAD_WEIGHT] = FORM(BACKWARD_FILTER, BWD_FILTER, X, DY, DW),
};

static Descriptor describe_graph(Builder *b, const Problem *problem)
{
    const ConvProblem *p = &problem->conv;
    const Extents x = {{p->samples, p->height.input, p->width.input, p->inputs}};
    const Extents w = {{p->outputs, p->height.taps, p->width.taps, p->inputs / p->groups}};
    const Extents y = {{p->samples, p->height.output, p->width.output, p->outputs}};
    const Extents tensors[][TENSORS] = {[PROBLEM_CONV] = {x, w, y},
                                        [PROBLEM_CONV_GRAD_INPUT] = {y, w, x},
                                        [PROBLEM_CONV_GRAD_WEIGHT] = {x, y, w}};
    const Form *form = &forms[problem->kind];
    Descriptor operation = create(b, form->type);
    for (int i = 0; i < TENSORS; i++)
        set_part(b, operation, form->tensors[i],
                 describe_tensor(b, tensors[problem->kind][i], p->is_bf16[i], i + 1));
    set_part(b, operation, form->window, describe_window(b, p));
    set(b, operation, form->alpha, CUDNN_TYPE_FLOAT, 1, &(float){1});
    set(b, operation, form->beta, CUDNN_TYPE_FLOAT, 1, &(float){0});

    Descriptor graph = create(b, CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR);
    set_part(b, graph, CUDNN_ATTR_OPERATIONGRAPH_OPS, finish(b, operation));
    if (b->conv->context.handle)
        set(b, graph, CUDNN_ATTR_OPERATIONGRAPH_HANDLE, CUDNN_TYPE_HANDLE, 1,
            &b->conv->context.handle);
    return finish(b, graph);
}

static bool is_acceptable(cudnnBackendNumericalNote_t note, Precision precision)
{
    /* With fp32 operands, tensor cores mean tf32. */
    if (note == CUDNN_NUMERICAL_NOTE_TENSOR_CORE)
        return precision != PRECISION_FP32;
    return note != CUDNN_NUMERICAL_NOTE_NONDETERMINISTIC &&
           note != CUDNN_NUMERICAL_NOTE_DOWN_CONVERT_INPUTS &&
           note != CUDNN_NUMERICAL_NOTE_REDUCED_PRECISION_REDUCTION;
}

static bool is_transform(cudnnBackendNumericalNote_t note)
{
    return note == CUDNN_NUMERICAL_NOTE_FFT || note == CUDNN_NUMERICAL_NOTE_WINOGRAD ||
           note == CUDNN_NUMERICAL_NOTE_WINOGRAD_TILE_4x4 ||
           note == CUDNN_NUMERICAL_NOTE_WINOGRAD_TILE_6x6 ||
           note == CUDNN_NUMERICAL_NOTE_WINOGRAD_TILE_13x13;
}

static void add_if_qualified(Builder *b, Descriptor config)
{
    Conv *conv = b->conv;
    Descriptor engine = create(b, CUDNN_BACKEND_ENGINE_DESCRIPTOR);
    get(b, config, CUDNN_ATTR_ENGINECFG_ENGINE, CUDNN_TYPE_BACKEND_DESCRIPTOR, 1, &engine);
    cudnnBackendNumericalNote_t notes[CUDNN_NUMERICAL_NOTE_TYPE_COUNT];
    cudnnBackendBehaviorNote_t behaviors[CUDNN_BEHAVIOR_NOTE_TYPE_COUNT];
    bool good = true;
    bool transforms = false;
    int64_t count = get(b, engine, CUDNN_ATTR_ENGINE_NUMERICAL_NOTE, CUDNN_TYPE_NUMERICAL_NOTE,
                        COUNT_OF(notes), notes);
    for (int i = 0; i < count; i++) {
        good &= is_acceptable(notes[i], conv->context.precision);
        transforms |= is_transform(notes[i]);
    }
    count = get(b, engine, CUDNN_ATTR_ENGINE_BEHAVIOR_NOTE, CUDNN_TYPE_BEHAVIOR_NOTE,
                COUNT_OF(behaviors), behaviors);
    for (int i = 0; i < count; i++)
        good &= behaviors[i] != CUDNN_BEHAVIOR_NOTE_RUNTIME_COMPILATION; /* It takes seconds. */
    int64_t number = 0;
    get(b, engine, CUDNN_ATTR_ENGINE_GLOBAL_INDEX, CUDNN_TYPE_INT64, 1, &number);
    if (!good || b->status)
        return;
    const char *name = arena_format(conv->context.arena, "engine %d", (int)number);
    VEC_PUSH(conv->context.arena, conv->engines,
             (ConvEngine){config, .kernel = {name, .transforms = transforms}});
    conv->call.count++;
}

static void add_engines(Builder *b, cudnnBackendHeurMode_t mode)
{
    Descriptor heuristic = create(b, CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR);
    set_part(b, heuristic, CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH, b->conv->graph);
    set(b, heuristic, CUDNN_ATTR_ENGINEHEUR_MODE, CUDNN_TYPE_HEUR_MODE, 1, &mode);
    if (b->conv->context.device)
        set_described_device(b, heuristic, false);
    finish(b, heuristic);
    Descriptor configs[MAX_CONFIGS];
    for (int i = 0; i < MAX_CONFIGS; i++)
        configs[i] = create(b, CUDNN_BACKEND_ENGINECFG_DESCRIPTOR);
    int64_t count = get(b, heuristic, CUDNN_ATTR_ENGINEHEUR_RESULTS, CUDNN_TYPE_BACKEND_DESCRIPTOR,
                        MAX_CONFIGS, configs);
    for (int i = 0; i < count; i++)
        add_if_qualified(b, configs[i]);
}

static bool build_plan(Conv *conv, ConvEngine *engine, Error *error)
{
    Builder b = {.conv = conv};
    Descriptor plan = create(&b, CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR);
    set_part(&b, plan, CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG, engine->config);
    if (conv->context.handle)
        set(&b, plan, CUDNN_ATTR_EXECUTION_PLAN_HANDLE, CUDNN_TYPE_HANDLE, 1,
            &conv->context.handle);
    else
        set_described_device(&b, plan, true);
    get(&b, finish(&b, plan), CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE, CUDNN_TYPE_INT64, 1,
        &engine->kernel.workspace_bytes);
    engine->plan = b.status ? NULL : plan;
    return builder_check(&b, error);
}

static bool conv_select(LibraryCall *call, int index, Error *error)
{
    Conv *conv = (Conv *)call;
    ConvEngine *engine = &conv->engines.items[index];
    if (!engine->plan && !build_plan(conv, engine, error))
        return false;
    conv->plan = engine->plan;
    call->kernel = engine->kernel;
    return true;
}

static bool conv_run(LibraryCall *call, const Operands *operands, CUstream stream, Error *error)
{
    Conv *conv = (Conv *)call;
    void *pointers[TENSORS] = {device_pointer(operands->in[0]), device_pointer(operands->in[1]),
                               device_pointer(operands->out)};
    void *workspace = device_pointer(operands->workspace);
    Builder b = {conv, conv->context.cudnn->cudnnSetStream(conv->context.handle, stream)};
    Descriptor pack = create(&b, CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR);
    set(&b, pack, CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS, CUDNN_TYPE_INT64, TENSORS,
        (int64_t[]){1, 2, 3});
    set(&b, pack, CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS, CUDNN_TYPE_VOID_PTR, TENSORS, pointers);
    set(&b, pack, CUDNN_ATTR_VARIANT_PACK_WORKSPACE, CUDNN_TYPE_VOID_PTR, 1, &workspace);
    finish(&b, pack);
    if (!b.status)
        b.status = conv->context.cudnn->cudnnBackendExecute(conv->context.handle, conv->plan, pack);
    if (pack)
        conv->context.cudnn->cudnnBackendDestroyDescriptor(conv->owned.items[--conv->owned.count]);
    return builder_check(&b, error);
}

static void conv_add_reserves(LibraryCall *call)
{
    add_engines(&(Builder){.conv = (Conv *)call}, CUDNN_HEUR_MODE_FALLBACK);
}

static void conv_free(LibraryCall *call)
{
    Conv *conv = (Conv *)call;
    while (conv->owned.count)
        conv->context.cudnn->cudnnBackendDestroyDescriptor(conv->owned.items[--conv->owned.count]);
}

bool conv_open(ConvContext context, const Problem *problem, LibraryCall **call, Error *error)
{
    static const LibraryOps ops = {conv_select, conv_run, conv_add_reserves, conv_free};
    Conv *conv = ARENA_NEW(context.arena, Conv);
    conv->call =
        (LibraryCall){&ops, arena_format(context.arena, "cuDNN %s", context.cudnn->version),
                      *problem, .may_round_parts = problem->conv.is_bf16[2]};
    conv->context = context;
    *call = &conv->call;
    Builder b = {.conv = conv};
    conv->graph = describe_graph(&b, problem);
    add_engines(&b, CUDNN_HEUR_MODE_A);
    return builder_check(&b, error);
}
