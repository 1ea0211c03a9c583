#include "predict/forecast_csv.h"

#include "formats/csv_write.h"

#include <inttypes.h>

static const char *target_name(Arena *arena, const Field *target, int64_t channel)
{
    const char *name = field_channel_name(arena, target, channel);
    if (name)
        return name;
    return target->dim[1] == 1 ? target->name
                               : arena_format(arena, "%s_%" PRId64, target->name, channel);
}

void forecast_csv_begin(Text *csv, const Answers *answers, bool brief)
{
    const Field *target = answers->prediction.target;
    const Forecasts *forecasts = &answers->forecasts;
    if (!brief)
        csv_put_text(csv, "index");
    if (forecasts->series)
        csv_put_text(csv, forecasts->series_name);
    if (brief || answers->ids)
        csv_put_text(csv, brief && !forecasts->times ? "step" : answers->id_name);
    if (answers->draws > 1)
        csv_put_text(csv, "draw");
    for (int64_t i = 0; i < (brief ? target->dim[1] : field_size(target)); i++) {
        const char *name = target_name(csv->arena, target, i % target->dim[1]);
        csv_put_text(csv,
                     brief ? name
                           : arena_format(csv->arena, "%s+%" PRId64, name, i / target->dim[1] + 1));
    }
    csv_end_row(csv);
}

static void end_row(Text *csv, const Answers *answers, const Answer *answer, int64_t first,
                    int64_t count)
{
    if (answers->draws > 1)
        csv_put_number(csv, (double)answer->draw);
    for (int64_t i = first; i < first + count; i++) {
        if (answers->needs_doubles)
            csv_put_number(csv, answer_value(answers, answer, i));
        else
            csv_put_float(csv, (float)answer_value(answers, answer, i));
    }
    csv_end_row(csv);
}

void forecast_csv_append(Text *csv, const Answers *answers, const Answer *answer, bool brief)
{
    const Field *target = answers->prediction.target;
    for (int64_t step = 0; brief && answer->is_beyond && step < target->dim[0]; step++) {
        if (answer->series)
            csv_put_text(csv, answer->series);
        if (answer->times)
            csv_put_text(csv, answer->times[step]);
        else
            csv_put_number(csv, (double)step + 1);
        end_row(csv, answers, answer, step * target->dim[1], target->dim[1]);
    }
    if (brief)
        return;
    csv_put_number(csv, (double)answer->index);
    if (answer->series)
        csv_put_text(csv, answer->series);
    if (answer->id)
        csv_put_text(csv, answer->id);
    end_row(csv, answers, answer, 0, field_size(target));
}
