#include "cli/command.h"
#include "cli/describe.h"

#include <string.h>
#include <zlib.h>

static void describe_machine(Arena *arena, JsonWriter *json)
{
    CudaInfo cuda = cuda_describe(arena, true);
    json_put_string(json, "version", NNTRAIN_VERSION);
    json_put_integer(json, "cpu_threads", threads_available());
    json_put_string(json, "driver", cuda.driver);
    json_put_string(json, "nvrtc", cuda.nvrtc);
    json_put_string(json, "cublas", cuda.cublas);
    json_put_string(json, "cudnn", cuda.cudnn);
    json_put_string(json, "zlib", zlibVersion());
    if (cuda.problem)
        json_put_string(json, "gpu_problem", cuda.problem);
    json_begin_array(json, "gpus");
    for (int i = 0; i < cuda.devices.count; i++) {
        const GpuInfo *gpu = &cuda.devices.items[i];
        json_begin_object(json, NULL);
        json_put_string(json, "device", arena_format(arena, "cuda:%d", i));
        json_put_string(json, "name", gpu->name);
        json_put_string(json, "architecture", arena_format(arena, "sm_%d", gpu->architecture));
        json_put_integer(json, "memory_bytes", gpu->memory_bytes);
        json_end_object(json);
    }
    json_end_array(json);
}

static const char *value_text(Arena *arena, const Json *value)
{
    if (value->kind == JSON_STRING)
        return value->string;
    if (value->kind == JSON_NULL)
        return "none";
    Text text = {.arena = arena};
    if (value->kind != JSON_ARRAY) {
        json_put_value(&(JsonWriter){.text = &text}, NULL, value);
        return text_string(&text);
    }
    for (int i = 0; i < value->count; i++)
        text_printf(&text, "%s%s", i ? ", " : "", value_text(arena, &value->items[i]));
    return arena_format(arena, "[%s]", text_string(&text));
}

/* `rows` is an array of objects that have the same keys. */
static void print_rows(Arena *arena, const Json *rows)
{
    const Json *first = json_at(rows, 0);
    char *layout = arena_alloc(arena, (size_t)first->count + 1, 1);
    Listing listing = {.arena = arena, .layout = layout};
    for (int i = 0; i < first->count; i++) {
        layout[i] = first->items[i].kind == JSON_NUMBER ? 'r' : 'l';
        listing_add(&listing, "%s", first->items[i].key);
    }
    for (int row = 0; row < rows->count; row++)
        for (int i = 0; i < first->count; i++)
            listing_add(&listing, "%s", value_text(arena, &rows->items[row].items[i]));
    terminal_print(stdout, STYLE_PLAIN, "\n");
    listing_print(&listing, stdout);
}

static void print_text(Arena *arena, const Json *description)
{
    for (int i = 0; i < description->count; i++) {
        const Json *member = &description->items[i];
        const char *text = json_string(member, "");
        if (json_count(json_at(member, 0)))
            print_rows(arena, member);
        else if (strcmp(member->key, "config") == 0)
            terminal_print_lines(stdout, STYLE_PLAIN, arena_format(arena, "\n%s", text));
        else if (member->kind != JSON_ARRAY || member->count)
            terminal_print(stdout, STYLE_PLAIN, "%-16s %s\n", member->key,
                           value_text(arena, member));
    }
}

static bool run(Invocation *invocation, Error *error)
{
    Arena *arena = invocation->arena;
    const Names *operands = &invocation->arguments.operands;
    Text text = {.arena = arena};
    JsonWriter json = {.text = &text};
    json_begin_object(&json, NULL);
    if (!operands->count)
        describe_machine(arena, &json);
    else if (!describe_path(arena, operands->items[0], &json, error))
        return false;
    json_end_object(&json);

    const Json *description = NULL;
    if (invocation->json)
        terminal_print_json(text_string(&text));
    else if (json_parse(arena, text.bytes, text.length, &description, error))
        print_text(arena, description);
    else
        return false;
    return true;
}

const Command info_command = {
    .name = "info",
    .usage = "[FILE]",
    .summary = "Describe the devices and libraries, a checkpoint or a data file.",
    .details = "FILE may also be a run directory, a folder of data, or a published model.\n",
    .syntax = {.most_operands = 1},
    .run = run,
};
