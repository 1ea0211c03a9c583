#include "cli/profile.h"

#include "base/table.h"
#include "cli/terminal.h"
#include "compile/gpu/launch.h"
#include "compile/implementation.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_NAMED_LAYERS = 3 };

static const char *layer_of(const Step *step)
{
    return step->label[0] ? step->label : "other";
}

static const char *layers_of(Arena *arena, const Plan *plan, const Launch *launch)
{
    Text text = {.arena = arena};
    Table seen = {.arena = arena};
    int count = 0;
    VEC_EACH (index, launch->steps) {
        const char *layer = layer_of(&plan->steps.items[*index]);
        if (table_intern(&seen, layer, strlen(layer), count) == count &&
            count++ < MOST_NAMED_LAYERS)
            text_printf(&text, "%s%s", text.length ? ", " : "", layer);
    }
    if (count > MOST_NAMED_LAYERS)
        text_printf(&text, " and %d more", count - MOST_NAMED_LAYERS);
    return text_string(&text);
}

static ProfileRow describe_launch(Arena *arena, const Plan *plan, const Launch *launch)
{
    const Step *first = &plan->steps.items[launch->steps.items[0]];
    ProfileRow row = {.layer = layers_of(arena, plan, launch),
                      .engine = launch->kind == LAUNCH_RESIDENT ? "resident" : "fused",
                      .work = plan_step_text(plan, first, arena)};
    if (launch->kind == LAUNCH_LIBRARY || step_runs(first, RUNS_ALONE))
        row.engine = first->product.implementation->name;
    if (launch->steps.count > 1)
        row.work = arena_format(arena, "%s and %d more", row.work, launch->steps.count - 1);
    return row;
}

static int slowest_first(const void *a, const void *b)
{
    double first = ((const ProfileRow *)a)->seconds;
    double second = ((const ProfileRow *)b)->seconds;
    return (first < second) - (first > second);
}

static void sum_layers(Arena *arena, Profile *profile)
{
    Table places = {.arena = arena};
    VEC_EACH (row, profile->launches) {
        int at = table_intern(&places, row->layer, strlen(row->layer), profile->layers.count);
        if (at == profile->layers.count)
            VEC_PUSH(arena, profile->layers, (ProfileRow){.layer = row->layer});
        profile->layers.items[at].seconds += row->seconds;
    }
    if (profile->layers.count)
        qsort(profile->layers.items, (size_t)profile->layers.count, sizeof(ProfileRow),
              slowest_first);
}

Profile profile_describe(Arena *arena, const Plan *plan, const double *seconds)
{
    Profile profile = {.on_gpu = plan->target.architecture != 0};
    for (int i = 0; i < (profile.on_gpu ? plan->launches.count : plan->steps.count); i++) {
        ProfileRow row;
        if (profile.on_gpu) {
            row = describe_launch(arena, plan, &plan->launches.items[i]);
            if (plan->launches.items[i].kind == LAUNCH_LIBRARY)
                profile.library_seconds += seconds[i];
        } else {
            const Step *step = &plan->steps.items[i];
            row = (ProfileRow){layer_of(step), "cpu", .work = plan_step_text(plan, step, arena)};
        }
        row.seconds = seconds[i];
        profile.seconds += seconds[i];
        VEC_PUSH(arena, profile.launches, row);
    }
    sum_layers(arena, &profile);
    return profile;
}

static double share(const Profile *profile, double seconds)
{
    return seconds / fmax(profile->seconds, 1e-12);
}

static void add_time(Listing *listing, const Profile *profile, double seconds)
{
    listing_add(listing, "%.1f", 1e6 * seconds);
    listing_add(listing, "%.1f%%", 100 * share(profile, seconds));
}

void profile_print(Arena *arena, const Profile *profile)
{
    Listing launches = {.arena = arena, .layout = "rrrlll"};
    const char *unit = profile->on_gpu ? "launch" : "step";
    listing_add_words(&launches,
                      (const char *[]){unit, "us", "share", "by", "layer", "work", NULL});
    VEC_EACH (row, profile->launches) {
        listing_add(&launches, "%d", (int)(row - profile->launches.items) + 1);
        add_time(&launches, profile, row->seconds);
        listing_add(&launches, "%s", row->engine);
        listing_add(&launches, "%s", row->layer);
        listing_add(&launches, "%s", row->work);
    }
    listing_print(&launches, stdout);
    terminal_print(stdout, STYLE_PLAIN, "\n");

    Listing layers = {.arena = arena, .layout = "rrl"};
    listing_add_words(&layers, (const char *[]){"us", "share", "layer", NULL});
    VEC_EACH (row, profile->layers) {
        add_time(&layers, profile, row->seconds);
        listing_add(&layers, "%s", row->layer);
    }
    listing_print(&layers, stdout);
    terminal_print(stdout, STYLE_PLAIN, "\n%s a batch", format_duration(arena, profile->seconds));
    if (profile->on_gpu)
        terminal_print(stdout, STYLE_PLAIN,
                       " with no launches overlapping, %.1f%% of it in cuDNN and cuBLASLt",
                       100 * share(profile, profile->library_seconds));
    terminal_print(stdout, STYLE_PLAIN, "\n\n");
}

static void put_rows(JsonWriter *json, const char *key, const ProfileRow *rows, int count)
{
    json_begin_array(json, key);
    for (int i = 0; i < count; i++) {
        json_begin_object(json, NULL);
        json_put_string(json, "layer", rows[i].layer);
        if (rows[i].engine) {
            json_put_string(json, "by", rows[i].engine);
            json_put_string(json, "work", rows[i].work);
        }
        json_put_float(json, "us", (float)(1e6 * rows[i].seconds));
        json_end_object(json);
    }
    json_end_array(json);
}

void profile_put_json(JsonWriter *json, const Profile *profile)
{
    json_begin_object(json, "profile");
    json_put_float(json, "us", (float)(1e6 * profile->seconds));
    if (profile->on_gpu)
        json_put_float(json, "library_share", (float)share(profile, profile->library_seconds));
    put_rows(json, "launches", profile->launches.items, profile->launches.count);
    put_rows(json, "layers", profile->layers.items, profile->layers.count);
    json_end_object(json);
}
