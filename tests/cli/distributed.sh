# Data-parallel runs, with every rank on this machine and talking only through shared memory and the
# loopback interface.
source "$ROOT/tests/support/runs.sh"

is_open_mpi_5() {
    [[ $(mpirun --version) != *") "[1-4].* ]]
}

# ranks N ARGUMENT... runs nntrain under mpirun. Each rank leaves its process id in pid-RANK, and
# poses to NCCL as a machine of its own, which lets two share a GPU.
ranks() {
    local local_only=()
    is_open_mpi_5 || local_only=(--mca plm isolated)
    # shellcheck disable=SC2016 # for each rank to expand
    OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 HWLOC_COMPONENTS=-gl,-opencl \
        NCCL_NET=Socket NCCL_SOCKET_IFNAME=lo NCCL_IB_DISABLE=1 NCCL_RAS_ENABLE=0 \
        NCCL_DEBUG=${NCCL_DEBUG:-WARN} NCCL_DEBUG_FILE=/dev/stderr \
        NNTRAIN_RANK_TIMEOUT=${NNTRAIN_RANK_TIMEOUT:-60} ASAN_OPTIONS=${ASAN_OPTIONS:-}:detect_leaks=0 \
        timeout --kill-after=5 100 mpirun --host "localhost:$1" -n "$1" --bind-to none --stdin none \
        --mca pml ob1 --mca btl self,vader --mca btl_vader_single_copy_mechanism none \
        --mca oob_tcp_if_include lo "${local_only[@]}" --mca mpi_yield_when_idle 1 \
        bash -c 'echo $$ >"pid-$OMPI_COMM_WORLD_RANK"; NCCL_HOSTID=rank-$OMPI_COMM_WORLD_RANK exec "$@"' \
        rank "$NNTRAIN" "${@:2}"
}

need_mpi() {
    command -v mpirun >/dev/null || skip "needs Open MPI's mpirun"
    ! grep -qF 'cannot train with several processes' "$NNTRAIN" || skip "this build has no MPI"
    ! is_open_mpi_5 || ranks 1 --version >/dev/null 2>&1 ||
        skip "Open MPI 5 keeps to the loopback interface only where there is no other"
}

# A last batch of 1 sample, which leaves every rank but the first with none. Adam would make much
# of rounding errors in gradients near 0, so the optimizer is SGD.
conv_config() {
    tiny_config
    cat >conv.yaml <<END
extends: tiny.yaml
precision: fp32
data: {limit: 97}
optimizer: {type: sgd, lr: 0.05, momentum: 0.9, clip_norm: 1}
END
}

# The second phase sees the first one's update. Samples and noise are drawn, and act_norm starts
# from the whole first batch.
phases_config() {
    cat >phases.yaml <<END
device: $DEVICE
threads: 1
precision: fp32
data:
  generate: {x: "randn(4) + 2"}
networks:
  maker: [{type: dense, units: 8, activation: tanh}, act_norm, {type: dense, units: 4}]
  judge: [{type: dense, units: 8, activation: tanh}, {type: dense, units: 1}]
phases:
  - {name: judging, update: judge, loss: "softplus(-judge(x)) + softplus(judge(maker(randn(3))))"}
  - {name: making, update: maker, loss: "softplus(-judge(maker(randn(3))))"}
optimizer: {type: sgd, lr: 0.05, momentum: 0.5}
train: {steps: 12, batch_size: 10}
callbacks: {evaluate: {every: 6 steps, samples: 101}}
END
}

# Every weight, and every number that was logged, agrees to rounding.
expect_close_runs() {
    paste <(tensors "$1" | od -An -v -tf4 -w4) <(tensors "$2" | od -An -v -tf4 -w4) |
        awk 'NF != 2 || ($1 - $2) ^ 2 > 1e-9 * (1 + $1 ^ 2) { print; bad = 1; exit } END { exit bad || !NR }' >&2 ||
        fail "$1 and $2 have different tensors"
    history_of "$1" >first.jsonl
    history_of "$2" >second.jsonl
    jq -en --slurpfile a first.jsonl --slurpfile b second.jsonl '
        [$a, $b | [.. | numbers]] | (.[0] | length > 0) and
        (transpose | all(.[0] - .[1] | fabs < 1e-4))' >/dev/null ||
        fail "$1 and $2 have different logs:"$'\n'"$(diff first.jsonl second.jsonl)"
}

# expect_ranks_match 'N...' ARGUMENT...
expect_ranks_match() {
    local count
    rm -rf run-*
    expect_status 0 "$NNTRAIN" "${@:2}" --out run-1
    for count in $1; do
        expect_status 0 ranks "$count" "${@:2}" --out "run-$count" --json
        expect_json stdout 'map(.event | select(. == "start" or . == "end")) == ["start", "end"]'
        expect_close_runs run-1 "run-$count"
    done
}

test_ranks_match_one_process_on_a_conv_net() {
    need_mpi
    conv_config
    expect_ranks_match '2 3' conv.yaml
    expect_ranks_match 3 conv.yaml train.accumulate=2 train.ema=0.9
}

test_ranks_match_one_process_on_a_transformer() {
    need_mpi
    text_config
    expect_ranks_match 2 tiny.yaml 'optimizer={type: sgd, lr: 0.05, clip_norm: 1}'
}

test_ranks_match_one_process_under_muon_and_whitening() {
    need_mpi
    speedrun_config
    expect_ranks_match 2 speedrun.yaml
}

test_ranks_match_one_process_on_two_phases() {
    need_mpi
    phases_config
    expect_ranks_match '2 3' phases.yaml
}

# The mean of the ranks' means, each weighed by its rows, is the whole batch's.
test_ranks_average_running_statistics() {
    need_mpi
    conv_config
    local run words=(conv.yaml 'model=[batch_norm, flatten, {type: dense, units: classes}]')
    expect_status 0 "$NNTRAIN" "${words[@]}" --out one
    expect_status 0 ranks 3 "${words[@]}" --out three
    for run in one three; do
        tensors $run | od -An -tf4 -N4 -j "$(head -c "$(($(od -An -tu8 -N8 $run/last.safetensors) + 8))" \
            $run/last.safetensors | tail -c +9 | jq '."batch_norm1.running_mean".data_offsets[0]')"
    done | jq -es '.[0] != 0 and (.[0] - .[1] | fabs < 1e-6)' >/dev/null || fail "the means differ"
}

test_ranks_repeat_and_resume_exactly_and_under_any_world_size() {
    need_mpi
    conv_config
    expect_status 0 ranks 3 conv.yaml --out whole
    expect_status 0 ranks 3 conv.yaml --out parts train.steps=10
    cp -r parts fewer
    cp -r parts alone
    expect_status 0 ranks 3 conv.yaml --out parts --resume
    expect_same_tensors whole parts
    expect_status 0 ranks 2 conv.yaml --out fewer --resume
    expect_text stderr 'this resume is not exact'
    ! grep -q $'\e' stdout || fail "a file got a terminal's styles"
    expect_close_runs parts fewer
    expect_status 0 "$NNTRAIN" conv.yaml --out alone --resume
    expect_close_runs parts alone
}

test_ranks_score_the_best_weights_after_an_early_stop() {
    need_mpi
    conv_config
    expect_status 0 ranks 2 conv.yaml --resume --json 'monitor={metric: loss, mode: max}' \
        callbacks.early_stop.patience=1
    expect_json stdout '.[-1] | .best.step == 7 and .best.metrics.val.loss == .best.value
        and .metrics.val.loss < .best.value'
    expect_status 0 ranks 2 conv.yaml --resume --json 'monitor={metric: loss, mode: max}'
    expect_json stdout '.[0].step == 14 and .[-1].step == 21 and .[-1].best.metrics == null'
}

# interrupt SIGNAL STATUS sends a signal to rank 1 of an endless run, once that has a checkpoint.
interrupt() {
    local status=0
    conv_config
    ranks 2 conv.yaml --out run train.epochs=1000000 'callbacks.checkpoint.every=5 steps' \
        'callbacks.evaluate.every=[1 epoch, 0.01s]' >stdout 2>stderr &
    await test -f run/last.safetensors
    kill "-$1" "$(<pid-1)"
    wait "$!" || status=$?
    [[ $status == "$2" ]] || fail "exit $status, not $2:"$'\n'"$(cat stderr)"
}

expect_nothing_lost() {
    local steps
    steps=$(($("$NNTRAIN" info run --json | jq .step) + 3))
    expect_status 0 ranks 2 conv.yaml --out run train.epochs=1000000 train.steps=$steps --resume
    expect_status 0 ranks 2 conv.yaml --out whole train.epochs=1000000 train.steps=$steps
    expect_same_tensors whole run
}

test_a_killed_rank_loses_nothing_that_was_checkpointed() {
    need_mpi
    interrupt KILL 137
    expect_nothing_lost
}

test_a_signal_to_one_rank_saves_and_stops_them_all() {
    need_mpi
    interrupt TERM 143
    expect_json run/metrics.jsonl '.[-1].reason == "signal" and .[-2].event == "checkpoint"'
    expect_nothing_lost
}

test_a_stopped_rank_ends_the_job_with_an_error() {
    need_mpi
    NNTRAIN_RANK_TIMEOUT=5 interrupt STOP 1
    expect_text stderr 'another rank has not answered for 5 s'
}

test_ranks_fail_together_with_one_message() {
    need_mpi
    conv_config
    mkdir taken
    touch taken/config.yaml
    local row words rows=(
        '2|did you mean|optimizer.momentun=0'         # on every rank
        '2|is not a run directory|--out taken'        # on the first alone
        '3|diverged at step|optimizer.lr=1e30 optimizer.weight_decay=1e30'
    )
    for row in "${rows[@]}"; do
        read -ra words <<<"${row##*|}"
        row=${row%|*}
        expect_status "${row%|*}" ranks 2 conv.yaml "${words[@]}"
        [[ $(grep -cF "${row#*|}" stderr) == 1 ]] || fail "not once: $row"$'\n'"$(cat stderr)"
    done
}

# as_task COMMAND... runs it as srun would run one of two tasks.
as_task() {
    # shellcheck disable=SC2016 # for the task to expand
    SLURM_STEP_NUM_TASKS=2 bash -c 'SLURM_TASK_PID=$$ exec "$@"' task "$@"
}

test_three_ranks_give_the_summary_of_one() {
    need_mpi
    tiny_config
    local search=(sweep tiny.yaml 'optimizer.lr=log(1e-4..1e-1)' --trials 4 --folds 2 --prune)
    expect_status 0 "$NNTRAIN" "${search[@]}" --out one
    mv stdout ranking
    expect_status 0 ranks 3 "${search[@]}" --out three
    cmp ranking stdout
    cmp {one,three}/summary.csv
    cmp {one,three}/out_of_fold.csv
    expect_status 2 ranks 2 sweep tiny.yaml model.conv1.kernel=4,40 --out refused
    [[ $(grep -c 'in the trial' stderr) == 1 ]] || fail "$(cat stderr)"
}

test_a_bad_timeout_is_refused() {
    tiny_config
    NNTRAIN_RANK_TIMEOUT=soon expect_status 2 as_task "$NNTRAIN" tiny.yaml
    expect_text stderr 'NNTRAIN_RANK_TIMEOUT must be'
}

test_a_batch_script_and_an_interactive_shell_are_one_process() {
    SLURM_NTASKS=4 SLURM_PROCID=0 SLURM_TASK_PID=$$ tiny 0 --out run
    export SLURM_STEP_NUM_TASKS=4 SLURM_TASK_PID=$$ SLURM_STEP_ID=4294967290
    tiny 0 --out salloc
    expect_status 0 "$NNTRAIN" sweep tiny.yaml seed=1,2 --out sweep
}

need_nccl() {
    need_mpi
    use_gpu
    ! grep -qF 'cannot train on several GPUs' "$NNTRAIN" || skip "this build has no NCCL; see NCCL_HOME"
}

check_gpu_ranks() {
    need_nccl
    conv_config
    phases_config
    expect_ranks_match 2 conv.yaml "engine=$1"
    expect_json stdout ".[0].engine == \"$1\""
    expect_ranks_match 2 phases.yaml "engine=$1"
}

test_gpu_ranks_match_one_process_under_the_library_engine() {
    check_gpu_ranks library
}

test_gpu_ranks_match_one_process_under_the_resident_engine() {
    check_gpu_ranks resident
}

# The wide layer fills a bucket, which is under way while the layers before it get their gradients.
test_gpu_ranks_overlap_buckets_with_the_backward_pass() {
    need_nccl
    conv_config
    local wide='{type: dense, units: 1024, activation: tanh}'
    expect_ranks_match 2 conv.yaml train.epochs=2 optimizer.lr=0.01 \
        "model=[flatten, {type: dense, units: 32, activation: tanh}, $wide, $wide, {type: dense, units: classes}]"
}

# A stand-in for the library, since Open MPI itself grants the level that it is asked for.
test_an_mpi_without_threads_is_refused() {
    need_mpi
    command -v cc >/dev/null || skip "needs a C compiler"
    conv_config
    mkdir single
    cc -shared -fPIC -x c -o single/libmpi.so.40 - <<'END'
char ompi_mpi_comm_world, ompi_mpi_info_null, ompi_mpi_byte, ompi_mpi_float, ompi_mpi_double,
    ompi_mpi_op_sum, ompi_mpi_op_max, MPI_Finalize, MPI_Comm_size, MPI_Comm_rank, MPI_Comm_dup,
    MPI_Comm_split_type, MPI_Allreduce, MPI_Bcast;
int MPI_Init_thread(int *argc, char ***argv, int wanted, int *provided) { return *provided = 0; }
END
    expect_status 1 env LD_LIBRARY_PATH="$PWD/single${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}" \
        OMPI_COMM_WORLD_SIZE=2 "$NNTRAIN" conv.yaml
    expect_text stderr "needs MPI_THREAD_FUNNELED"
}

test_the_leader_alone_draws_samples() {
    need_mpi
    conv_config
    expect_status 0 ranks 2 conv.yaml --out run 'callbacks.sample={output: conv1, every: 2 epochs}'
    [[ $(cd run && echo *.png) == "sample-14.png sample-21.png" ]]
}

test_ranks_agree_on_metrics_of_a_whole_split() {
    need_mpi
    conv_config
    expect_ranks_match 3 conv.yaml train.epochs=1 monitor=auc \
        'metrics={auc: auc, f1: f1, rmse: "rmse(softmax(output), one_hot(y))", r2: "r2(output[0], y)"}'
}
