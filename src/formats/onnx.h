/* Writing ONNX models. Values are known by name, and operators are those of ONNX_OPSET. */
#pragma once

#include "base/text.h"
#include "formats/array.h"

enum { ONNX_OPSET = 18 };

/* TensorProto.DataType */
typedef enum {
    ONNX_FLOAT = 1,
    ONNX_UINT8 = 2,
    ONNX_INT32 = 6,
    ONNX_INT64 = 7,
    ONNX_BOOL = 9
} OnnxType;

/* A list of `count` integers; or if that is 0, the one `integer`; or with `is_real`, `real`; or
 * `text`, if that is not NULL. */
typedef struct {
    const char *name;
    int64_t integer;
    int64_t list[ARRAY_MAX_RANK];
    int count;
    bool is_real;
    float real;
    const char *text;
} OnnxAttribute;

/* Each list ends at its first empty item. */
typedef struct {
    const char *op;
    const char *inputs[5];
    OnnxAttribute attributes[5];
    const char *output;  /* NULL to have a name made up */
    int skipped_outputs; /* optional ones before it, which are not wanted */
} OnnxNode;

typedef struct {
    Arena *arena;
    const char *scope; /* what made-up names begin with; the caller keeps it current */
    int names;
    Text graph, metadata;
    VEC(Bytes) tensors;
} OnnxModel;

OnnxModel onnx_model(Arena *arena, const char *name);

/* These declare a value of the graph. An axis of ONNX_BATCH has any size, the same in them all. */
enum { ONNX_BATCH = -1 };
void onnx_input(OnnxModel *model, const char *name, OnnxType type, const int64_t *dim, int rank);
void onnx_output(OnnxModel *model, const char *name, const int64_t *dim, int rank);

/* These return the name of the value that they add. */
const char *onnx_node(OnnxModel *model, OnnxNode node);
/* A node with no attributes: ONNX_OP(model, "Add", a, b). */
#define ONNX_OP(model, name, ...) onnx_node(model, (OnnxNode){name, .inputs = {__VA_ARGS__}})
const char *onnx_cast(OnnxModel *model, const char *value, OnnxType type);
/* `name` may be NULL. The values are not copied, so they must last until the model is written. */
const char *onnx_tensor(OnnxModel *model, const char *name, const int64_t *dim, int rank,
                        const float *values);
const char *onnx_scalar(OnnxModel *model, double value);
const char *onnx_integers(OnnxModel *model, const int64_t *values, int count);

void onnx_metadata(OnnxModel *model, const char *key, const char *value);
/* Atomically. `version` is nntrain's. */
bool onnx_write(OnnxModel *model, const char *path, const char *version, Error *error);
