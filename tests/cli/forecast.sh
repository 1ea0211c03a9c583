# Time series, from a table to the forecast beyond its end.
source "$ROOT/tests/support/runs.sh"

# The days of 2023, for each shop that is named. Sales repeat every week, about a shop's own level.
sales() {
    echo day,shop,sales
    local day shop days
    mapfile -t days < <(seq -f '2023-01-01 +%g days' 0 364 | date -u -f - +%F)
    for day in "${!days[@]}"; do
        for shop; do echo "${days[day]},shop$shop,$((1000 * shop + 10 * (day % 7)))"; done
    done
}

train_on_sales() {
    sales "$@" >sales.csv
    cat >sales.yaml <<'END'
device: cpu
threads: 1
data:
  path: sales.csv
  series: {lookback: 7, horizon: 3, splits: [0.7, 0.1, 0.2]}
  fields: {x: {columns: [sales], standardize: true}, y: {standardize: true}}
model: [flatten, {type: expr, value: "input - input[-1]"}, {type: dense, units: 3, init: zeros}, {type: expr, value: "input + x[-1, 0]"}]
loss: mse
metrics: [mae]
optimizer: {type: adam, lr: 0.1, schedule: cosine}
train: {epochs: 20, batch_size: 32}
END
    expect_status 0 "$NNTRAIN" sales.yaml --out run --json
}

# The column `hour` repeats what the time says, and must not be added to it.
test_times_may_be_written_as_digits_alone() {
    echo '{device: cpu, data: {path: load.csv, series: {lookback: 4, horizon: 1}}, loss: mse,
        model: [flatten, {type: dense, units: 1}], train: {epochs: 1}}' >load.yaml
    local form name digits time
    for form in 'date %H null' 'timestamp %H%M null' 'MESS_DATUM %H%M%S MESS_DATUM'; do
        read -r name digits time <<<"$form"
        echo "$name,hour,load" >load.csv
        seq -f '2024-01-28 +%g hours' 0 119 | date -u -f - "+%Y%m%d$digits,%-H,%-d.5" >>load.csv
        expect_status 0 "$NNTRAIN" load.yaml --out run --overwrite "data.series.time=$time"
        expect_status 0 "$NNTRAIN" predict run load.csv --json
        expect_json stdout 'length == 117 and (last.times[0] | test("^2024-02-02.00:00"))'
    done
}

test_a_series_has_no_images_to_preview() {
    train_on_sales 1
    expect_status 2 "$NNTRAIN" check sales.yaml --preview grid.png
    expect_text stderr "--preview draws images"
}

test_predict_ends_with_the_forecast_beyond_the_last_row() {
    train_on_sales 1
    expect_json stdout 'last.metrics.test.mae < 1'
    expect_status 0 "$NNTRAIN" predict run sales.csv --json
    expect_json stdout 'length == 359 and (last | .index == 364 and .id == "2023-12-31" and
        .times == ["2024-01-01", "2024-01-02", "2024-01-03"] and (.value | map(round)) == [1010, 1020, 1030])'
    expect_status 0 "$NNTRAIN" predict run sales.csv -o all.csv
    [[ $(head -n 1 all.csv) == '"index","day","sales+1","sales+2","sales+3"' ]]
    head -n 7 sales.csv >short.csv
    expect_status 2 "$NNTRAIN" predict run short.csv
    expect_text stderr "looks back 7 steps, and the table has 6"
    expect_status 2 "$NNTRAIN" predict run sales.csv data.series.lookback=6

    expect_status 0 "$NNTRAIN" eval run --json
    expect_json stdout '.[0] | .split == "test" and .samples == 71'
    expect_status 0 "$NNTRAIN" report run -o report.html
    expect_text report.html "sales, window 70"
}

test_dates_that_await_their_target_are_forecast() {
    train_on_sales 1 2
    "$NNTRAIN" predict run sales.csv -o plain.csv --brief
    { cat sales.csv; printf '%s,shop2,\n' 2024-01-01 2024-01-02 2024-01-04; } >planned.csv
    expect_status 0 "$NNTRAIN" predict run planned.csv -o next.csv --brief
    expect_text next.csv '"shop2","2024-01-01",20'
    cmp plain.csv next.csv
}

test_each_series_gets_its_own() {
    train_on_sales 1 2
    expect_status 0 "$NNTRAIN" predict run sales.csv -o next.csv --brief
    awk -F, -v OFS=, 'NR > 1 { $3 = int($3 / 10 + 0.5) * 10 } 1' next.csv | tr -d '"' | tr '\n' ' ' >rounded
    expect_text rounded "shop,day,sales shop1,2024-01-01,1010 shop1,2024-01-02,1020 shop1,2024-01-03,1030 shop2,2024-01-01,2010 "
    expect_status 0 "$NNTRAIN" predict run sales.csv 'outputs.band=concat(0 * output, 0 * output + 1)' -o band.csv --brief
    [[ $(cut -d, -f1,2,8 band.csv | tr -d '"' | xargs) == "shop,day,band_5 shop1,2023-12-31,1 shop2,2023-12-31,1" ]]
}

test_weights_go_on_to_a_series_of_another_level() {
    train_on_sales 1
    sales 5 >sales.csv
    expect_status 0 "$NNTRAIN" sales.yaml weights=run optimizer.lr=0 train.epochs=1 --out next --json
    expect_json stdout 'last.metrics.test.mae < 1'
}

test_nothing_sees_the_future() {
    train_on_sales 1
    "$NNTRAIN" predict run sales.csv >before
    cp -r run first
    # Row 300 and those after it are in the test split.
    awk -F, -v OFS=, 'NR > 301 { $3 *= 3 } 1' sales.csv >changed && mv changed sales.csv
    "$NNTRAIN" predict run sales.csv >after
    cmp <(head -n 294 before) <(head -n 294 after)
    [[ $(sed -n 295p before) != "$(sed -n 295p after)" ]]
    expect_status 0 "$NNTRAIN" sales.yaml --out run --overwrite
    expect_same_tensors first run
}

test_a_resume_ends_in_the_same_tensors() {
    train_on_sales 1 2
    expect_status 0 "$NNTRAIN" sales.yaml optimizer.schedule=constant train.epochs=3 --out whole
    expect_status 0 "$NNTRAIN" sales.yaml optimizer.schedule=constant train.steps=20 train.epochs=null --out parts
    expect_status 0 "$NNTRAIN" sales.yaml optimizer.schedule=constant train.epochs=3 --out parts --resume
    expect_same_tensors whole parts
}

test_a_draft_forecasts_a_small_series_beside_a_large_one() {
    awk 'BEGIN {
        print "step,shop,sales"
        for (i = 0; i < 200; i++)
            print i ",kiosk," 10 + 2 * (i % 4) "\n" i ",mall," 10000 + 2000 * (i % 4) + i * i * 37 % 501
    }' >t.csv
    expect_status 0 "$NNTRAIN" draft t.csv --target sales --forecast 2 -o t.yaml
    expect_status 0 "$NNTRAIN" t.yaml device=cpu threads=1 train.epochs=20
    expect_status 0 "$NNTRAIN" predict runs/t t.csv -o next.csv --brief
    awk -F, '/kiosk/ { near += ($3 - 10 - 2 * ($2 % 4)) ^ 2 < 1 } END { exit near != 2 }' next.csv
}

test_a_draft_forecasts() {
    sales 1 2 | grep -v 2023-03-05,shop1 >sales.csv
    expect_status 0 "$NNTRAIN" draft sales.csv --target sales --forecast 7 -o sales.yaml
    expect_text stderr "a gap between 2023-03-04 and 2023-03-06"
    expect_text sales.yaml 'series: {lookback: 28, horizon: 7, time: "day", group: "shop"}'
    expect_status 0 "$NNTRAIN" sales.yaml device=cpu threads=1 --out run
    expect_status 0 "$NNTRAIN" predict run sales.csv --json
    expect_json stdout 'last | .series == "shop2" and
        (.value | map(. / 10 | round)) == [201, 202, 203, 204, 205, 206, 200]'
    expect_status 2 "$NNTRAIN" draft sales.csv --target sales --forecast 200
    expect_text stderr "a window is longer than the data"
}

# pandas gives its index no heading. Here the newest row is first, so the order must come from the dates.
test_dates_without_a_heading_are_the_time() {
    { echo ,sales; sales 1 | tail -n +2 | cut -d, -f1,3 | tac; } >one.csv
    sales 1 2 | sed '1s/.*/,,sales/' >two.csv
    local name
    for name in one two; do
        expect_status 0 "$NNTRAIN" draft $name.csv --target sales --forecast 2 -o $name.yaml
        expect_status 0 "$NNTRAIN" $name.yaml device=cpu threads=1
        expect_status 0 "$NNTRAIN" predict runs/$name $name.csv --json
        expect_json stdout 'last | .times == ["2024-01-01", "2024-01-02"] and
            (.value | map(. / 10 | round % 100)) == [1, 2]'
    done
    expect_text two.yaml 'time: 0, group: 1}'
    expect_status 0 "$NNTRAIN" predict runs/two two.csv -o next.csv --brief
    expect_text next.csv '"series","time","sales"'
}

test_a_draft_fills_gaps_that_leave_no_window() {
    sales 1 | awk 'NR == 1 || NR % 9' >sales.csv
    expect_status 0 "$NNTRAIN" draft sales.csv --forecast 14
    expect_text stdout "gaps: fill"
    # A shop that is open a third of the time.
    sales 1 | awk 'NR == 1 || NR % 60 < 20' >sales.csv
    expect_status 0 "$NNTRAIN" draft sales.csv --forecast 14
    expect_text stdout "gaps: ignore"
}

# expect_next_times STEP TIMES forecasts two steps of t.csv. TIMES is their dates as a JSON list.
expect_next_times() {
    expect_status 0 "$NNTRAIN" draft t.csv --forecast 2 -o t.yaml
    expect_text stderr "in steps of $1"
    expect_status 0 "$NNTRAIN" t.yaml device=cpu threads=1 train.epochs=1 --out run
    expect_status 0 "$NNTRAIN" predict run t.csv --json
    expect_json stdout "last.times == $2"
}

test_steps_of_thirty_days_are_not_months() {
    sales 1 | awk 'NR == 1 || NR % 30 == 2' >t.csv
    expect_next_times "30 days" '["2024-01-26", "2024-02-25"]'
}

test_steps_may_be_less_than_a_millisecond() {
    { echo time,load; seq -f '2024-01-01 00:00:59.%06g,1.5' 990000 250 999750 | sed '3~2s/1.5$/2/'; } >t.csv
    expect_next_times "0.00025 seconds" '["2024-01-01 00:01:00.000000", "2024-01-01 00:01:00.000250"]'
}

test_a_forecast_keeps_the_time_zone() {
    { echo time,load; seq -f '2024-01-01T%02g:00+05:30,1.5' 0 23 | sed '3~2s/1.5$/2/'; } >load.csv
    expect_status 0 "$NNTRAIN" draft load.csv --forecast 1 -o load.yaml
    expect_status 0 "$NNTRAIN" load.yaml device=cpu threads=1 train.epochs=1 --out run
    expect_status 0 "$NNTRAIN" predict run load.csv --json
    expect_json stdout 'last.times == ["2024-01-02 00:00:00+05:30"]'
}

# The windows of two series start at uneven places.
test_a_gpu_trains_on_the_same_windows_gpu() {
    use_gpu
    train_on_sales 1 2
    expect_status 0 "$NNTRAIN" sales.yaml train.epochs=1 optimizer.lr=0.01 --out cpu --json
    local wanted
    wanted=$(jq -s 'last.metrics.test.loss' stdout)
    expect_status 0 "$NNTRAIN" sales.yaml train.epochs=1 optimizer.lr=0.01 device=cuda --out gpu --json
    expect_json stdout "last.metrics.test.loss / $wanted - 1 | fabs < 0.01"
}
