#include "formats/onnx.h"

#include "base/numbers.h"
#include "formats/protobuf.h"

/* Field numbers and codes, from onnx.proto. */
enum { MODEL_IR_VERSION = 1, MODEL_PRODUCER = 2, MODEL_PRODUCER_VERSION = 3, MODEL_GRAPH = 7 };
enum { MODEL_OPSET = 8, MODEL_METADATA = 14, OPSET_VERSION = 2, ENTRY_KEY = 1, ENTRY_VALUE = 2 };
enum { GRAPH_NODE = 1, GRAPH_NAME = 2, GRAPH_INITIALIZER = 5, GRAPH_INPUT = 11, GRAPH_OUTPUT = 12 };
enum { NODE_INPUT = 1, NODE_OUTPUT = 2, NODE_NAME = 3, NODE_OP = 4, NODE_ATTRIBUTE = 5 };
enum { ATTRIBUTE_NAME = 1, ATTRIBUTE_FLOAT = 2, ATTRIBUTE_INT = 3, ATTRIBUTE_STRING = 4 };
enum { ATTRIBUTE_INTS = 8, ATTRIBUTE_KIND = 20 };
enum { KIND_FLOAT = 1, KIND_INT = 2, KIND_STRING = 3, KIND_INTS = 7 };
enum { TENSOR_DIMS = 1, TENSOR_TYPE = 2, TENSOR_NAME = 8, TENSOR_RAW_DATA = 9 };
enum { VALUE_NAME = 1, VALUE_TYPE = 2, TYPE_TENSOR = 1, TYPE_ELEMENT = 1, TYPE_SHAPE = 2 };
enum { SHAPE_AXIS = 1, AXIS_SIZE = 1, AXIS_NAME = 2 };
enum { IR_VERSION = 8 };

static Text message_new(const OnnxModel *model)
{
    return (Text){.arena = model->arena};
}

static Bytes bytes_of(const Text *message)
{
    return (Bytes){(const uint8_t *)message->bytes, message->length};
}

/* The slash keeps it apart from the names of fields, outputs and weights. */
static const char *make_up_name(OnnxModel *model, const char *kind)
{
    return arena_format(model->arena, "%s/%s_%d", model->scope, kind, ++model->names);
}

OnnxModel onnx_model(Arena *arena, const char *name)
{
    OnnxModel model = {.arena = arena, .scope = "", .graph.arena = arena, .metadata.arena = arena};
    proto_string(&model.graph, GRAPH_NAME, name);
    return model;
}

static Text describe_value(const OnnxModel *model, const char *name, OnnxType element,
                           const int64_t *dim, int rank)
{
    Text shape = message_new(model);
    for (int i = 0; i < rank; i++) {
        Text axis = message_new(model);
        if (dim[i] == ONNX_BATCH)
            proto_string(&axis, AXIS_NAME, "batch");
        else
            proto_integer(&axis, AXIS_SIZE, dim[i]);
        proto_message(&shape, SHAPE_AXIS, &axis);
    }
    Text tensor = message_new(model);
    proto_integer(&tensor, TYPE_ELEMENT, element);
    proto_message(&tensor, TYPE_SHAPE, &shape);
    Text type = message_new(model);
    proto_message(&type, TYPE_TENSOR, &tensor);
    Text value = message_new(model);
    proto_string(&value, VALUE_NAME, name);
    proto_message(&value, VALUE_TYPE, &type);
    return value;
}

void onnx_input(OnnxModel *model, const char *name, OnnxType type, const int64_t *dim, int rank)
{
    Text value = describe_value(model, name, type, dim, rank);
    proto_message(&model->graph, GRAPH_INPUT, &value);
}

void onnx_output(OnnxModel *model, const char *name, const int64_t *dim, int rank)
{
    Text value = describe_value(model, name, ONNX_FLOAT, dim, rank);
    proto_message(&model->graph, GRAPH_OUTPUT, &value);
}

static void put_attribute(Text *node, const OnnxAttribute *attribute)
{
    Text message = {.arena = node->arena};
    proto_string(&message, ATTRIBUTE_NAME, attribute->name);
    if (attribute->count) {
        proto_integer(&message, ATTRIBUTE_KIND, KIND_INTS);
        for (int i = 0; i < attribute->count; i++)
            proto_integer(&message, ATTRIBUTE_INTS, attribute->list[i]);
    } else if (attribute->text) {
        proto_integer(&message, ATTRIBUTE_KIND, KIND_STRING);
        proto_string(&message, ATTRIBUTE_STRING, attribute->text);
    } else if (attribute->is_real) {
        proto_integer(&message, ATTRIBUTE_KIND, KIND_FLOAT);
        proto_float(&message, ATTRIBUTE_FLOAT, attribute->real);
    } else {
        proto_integer(&message, ATTRIBUTE_KIND, KIND_INT);
        proto_integer(&message, ATTRIBUTE_INT, attribute->integer);
    }
    proto_message(node, NODE_ATTRIBUTE, &message);
}

const char *onnx_node(OnnxModel *model, OnnxNode node)
{
    const char *name = make_up_name(model, node.op);
    const char *output = node.output ? node.output : name;
    Text message = message_new(model);
    for (int i = 0; i < COUNT_OF(node.inputs) && node.inputs[i]; i++)
        proto_string(&message, NODE_INPUT, node.inputs[i]);
    for (int i = 0; i < node.skipped_outputs; i++)
        proto_string(&message, NODE_OUTPUT, "");
    proto_string(&message, NODE_OUTPUT, output);
    proto_string(&message, NODE_NAME, name);
    proto_string(&message, NODE_OP, node.op);
    for (int i = 0; i < COUNT_OF(node.attributes) && node.attributes[i].name; i++)
        put_attribute(&message, &node.attributes[i]);
    proto_message(&model->graph, GRAPH_NODE, &message);
    return output;
}

const char *onnx_cast(OnnxModel *model, const char *value, OnnxType type)
{
    return onnx_node(model, (OnnxNode){"Cast", {value}, .attributes = {{"to", .integer = type}}});
}

/* The data comes last in its message, so it can be written from where it is. */
static const char *add_initializer(OnnxModel *model, const char *name, OnnxType type,
                                   const int64_t *dim, int rank, Bytes data)
{
    name = name ? name : make_up_name(model, "Constant");
    Text tensor = message_new(model);
    for (int i = 0; i < rank; i++)
        proto_integer(&tensor, TENSOR_DIMS, dim[i]);
    proto_integer(&tensor, TENSOR_TYPE, type);
    proto_string(&tensor, TENSOR_NAME, name);
    proto_begin(&tensor, TENSOR_RAW_DATA, data.size);
    Text head = message_new(model);
    proto_begin(&head, GRAPH_INITIALIZER, tensor.length + data.size);
    text_append(&head, tensor.bytes, tensor.length);
    VEC_PUSH(model->arena, model->tensors, bytes_of(&head));
    VEC_PUSH(model->arena, model->tensors, data);
    return name;
}

const char *onnx_tensor(OnnxModel *model, const char *name, const int64_t *dim, int rank,
                        const float *values)
{
    Bytes data = {(const uint8_t *)values, sizeof *values};
    for (int i = 0; i < rank; i++)
        data.size *= (size_t)dim[i];
    return add_initializer(model, name, ONNX_FLOAT, dim, rank, data);
}

const char *onnx_scalar(OnnxModel *model, double value)
{
    float single = (float)value;
    return onnx_tensor(model, NULL, NULL, 0, arena_copy(model->arena, &single, sizeof single));
}

const char *onnx_integers(OnnxModel *model, const int64_t *values, int count)
{
    size_t size = (size_t)count * sizeof *values;
    return add_initializer(model, NULL, ONNX_INT64, &(int64_t){count}, 1,
                           (Bytes){arena_copy(model->arena, values, size), size});
}

void onnx_metadata(OnnxModel *model, const char *key, const char *value)
{
    Text entry = message_new(model);
    proto_string(&entry, ENTRY_KEY, key);
    proto_string(&entry, ENTRY_VALUE, value);
    proto_message(&model->metadata, MODEL_METADATA, &entry);
}

bool onnx_write(OnnxModel *model, const char *path, const char *version, Error *error)
{
    size_t graph_size = model->graph.length;
    VEC_EACH (part, model->tensors)
        graph_size += part->size;
    Text opset = message_new(model);
    proto_integer(&opset, OPSET_VERSION, ONNX_OPSET);
    Text head = message_new(model);
    proto_integer(&head, MODEL_IR_VERSION, IR_VERSION);
    proto_string(&head, MODEL_PRODUCER, "nntrain");
    proto_string(&head, MODEL_PRODUCER_VERSION, version);
    proto_message(&head, MODEL_OPSET, &opset);
    text_append(&head, model->metadata.bytes, model->metadata.length);
    proto_begin(&head, MODEL_GRAPH, graph_size);
    if (head.length + graph_size > INT32_MAX)
        return error_set(error, STATUS_INPUT,
                         "%s would be %s, and an ONNX file's limit is 2 GiB; export to "
                         ".safetensors",
                         path, text_byte_size(model->arena, (double)graph_size));

    VEC(Bytes) parts = {0};
    VEC_PUSH(model->arena, parts, bytes_of(&head));
    VEC_PUSH(model->arena, parts, bytes_of(&model->graph));
    VEC_EACH (part, model->tensors)
        VEC_PUSH(model->arena, parts, *part);
    return file_write_parts(path, parts.items, parts.count, error);
}
