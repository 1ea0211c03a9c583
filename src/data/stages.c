#include "data/stages.h"

#include "data/gaps.h"
#include "data/idle.h"
#include "data/images/backdrop.h"
#include "data/images/damage.h"
#include "data/images/masks.h"
#include "data/label_forms.h"
#include "data/labels.h"
#include "data/marks.h"
#include "data/overlap.h"
#include "data/pair.h"
#include "data/read.h"
#include "data/statistics.h"
#include "data/tables/assign.h"
#include "data/tables/encode.h"
#include "data/tables/text_field.h"
#include "data/tables/typing.h"
#include "data/values.h"

/* Labels come first, because the holdout depends on them. */
static bool encode_labels(const DataContext *cx, FieldLoads loads)
{
    VEC_EACH (load, loads) {
        Classes one_hot;
        if (load->sources.count && !load->is_encoded && !load->is_text &&
            (!label_form_settle(cx, load, &one_hot) ||
             (load->categorical && !labels_encode(cx, load, one_hot))))
            return false;
    }
    return true;
}

static bool encode_values(const DataContext *cx, FieldLoads loads, Selection train)
{
    VEC_EACH (load, loads)
        if (load->sources.count && !load->categorical &&
            !(load->is_text ? text_field_encode(cx, load, train)
                            : encode_columns(cx, load, train) && values_encode(cx, load)))
            return false;
    return true;
}

/* Nothing here sees `val` or `test`, but to fill their gaps. */
static bool fit_on_train(const DataContext *cx, FieldLoad *load, const int64_t *counts)
{
    if (load->is_text)
        return true;
    if (!gaps_fill(cx, load, counts))
        return false;
    if (load->trained) {
        backdrop_check(cx, load, SPLIT_TEST);
        return true;
    }
    backdrop_measure(load, counts[SPLIT_TRAIN]);
    if (!statistics_fit(cx, load, counts[SPLIT_TRAIN]))
        return false;
    statistics_advise(cx, load, counts[SPLIT_TRAIN]);
    return true;
}

bool stages_run(const DataContext *cx, Sources sources, FieldLoads *loads, int64_t *counts,
                Holdout *holdout)
{
    if (!read_sources(cx, sources) || !gather_fields(cx, assign_fields(cx, sources), loads))
        return false;
    if (!assign_columns(cx, *loads) || !text_fields_claim(cx, *loads))
        return false;
    label_forms_find_several(cx, *loads);
    if (!typing_read(cx, *loads) || !pair_fields(cx, *loads, counts))
        return false;
    if (!masks_encode(cx, *loads) || !encode_labels(cx, *loads) ||
        !holdout_choose(cx, *loads, counts, holdout) ||
        !encode_values(cx, *loads, holdout->train)) {
        if (cx->journal->met_damage)
            damage_explain(cx, *loads);
        return false;
    }
    marks_take(cx, *loads, holdout);
    counts[SPLIT_TRAIN] = holdout->train.count;
    counts[SPLIT_VAL] += holdout->val.count;
    VEC_EACH (load, *loads)
        if (!holdout_apply(cx, load, *holdout) || !fit_on_train(cx, load, counts))
            return false;
    idle_options_note(cx, *loads);
    overlap_note(cx, *loads, counts);
    return true;
}
