/* Back ends that share a GPU. */
#include "ir/build.h"
#include "shared/share.h"
#include "support/op_cases.h"
#include "support/trial.h"

static CudaShare *share;
static __typeof__(cublasLtDestroy) *real_destroy;
static bool others_were_kept_out;

static cublasStatus_t destroy_and_look(cublasLtHandle_t handle)
{
    others_were_kept_out = pthread_rwlock_tryrdlock(share_quiet(share)) != 0;
    if (!others_were_kept_out)
        pthread_rwlock_unlock(share_quiet(share));
    return real_destroy(handle);
}

/* Another model might be capturing a graph, which the library's wait for the device would spoil. */
TEST(no_other_model_runs_while_a_library_is_closed)
{
    Sketch s = sketch_new(arena);
    Value x = sketch_field(&s, SHAPE(8), STORAGE_F32);
    graph_output(s.g, "y", ir_matmul(s.g, x, sketch_input(&s, SHAPE(4, 8))));
    Trial trial = trial_new(arena, s.g, 4, 4, 2);
    const Routine routine = {s.g, .batch_size = 4};
    const Job job = {s.g->state, &routine, 1, &trial.set, .set_count = 1};

    share = cuda_share_open();
    Backend *backend = NULL;
    Error error;
    if (!cuda_shared_backend_open(share, 0, PRECISION_FP32, ENGINE_LIBRARY, &backend,
                                  &(bool){false}, &error))
        test_lacks_gpu(&error);
    CHECK_OK(backend->ops->load(backend, &job, &error), error);
    Cublas *cublas = &((CudaBackend *)backend)->gpu.cublas;
    real_destroy = cublas->cublasLtDestroy;
    cublas->cublasLtDestroy = destroy_and_look;
    backend->ops->close(backend);
    CHECK(others_were_kept_out);
    cuda_share_close(share);
}
