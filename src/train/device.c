#include "train/device.h"

#include "backend/driver.h"
#include "base/numbers.h"

/* A scheduler may show each rank only its own GPU, and so fewer than there are ranks. */
static int choose_ordinal(const Device *device)
{
    int local_rank = device->place.index;
    if (device->wanted.ordinal >= 0 || local_rank == 0)
        return (int)max64(0, device->wanted.ordinal) + local_rank;
    Arena arena = {0};
    int visible = cuda_describe(&arena, false).devices.count;
    arena_free(&arena);
    return visible > 0 ? local_rank % visible : 0;
}

static void open_gpu(void *context)
{
    Device *device = context;
    int ordinal = choose_ordinal(device);
    CudaShare *share = device->place.share;
    if (share ? !cuda_shared_backend_open(share, ordinal, device->precision, device->engine,
                                          &device->backend, &device->is_busy, &device->problem)
              : !cuda_backend_open(ordinal, device->precision, device->engine, &device->backend,
                                   &device->is_busy, &device->problem))
        device->backend = NULL;
}

static void start(Device *device, const Spec *spec, DevicePlace place)
{
    *device = (Device){.wanted = spec->device,
                       .position = tree_position(spec->config->root, "device"),
                       .precision = spec->precision,
                       .engine = spec->engine,
                       .place = place};
    if (spec->threads)
        device->place.threads = spec->threads;
    if (device->wanted.kind != DEVICE_CPU)
        background_start(&device->opening, open_gpu, device);
}

void device_start(Device *device, const Spec *spec)
{
    start(device, spec, (DevicePlace){0});
}

void device_start_rank(Device *device, const Spec *spec, const World *world)
{
    start(device, spec,
          (DevicePlace){world_local_rank(world), .threads = world ? world_threads(world) : 0});
}

void device_start_at(Device *device, const Spec *spec, DevicePlace place)
{
    place.index = spec->device.ordinal >= 0 ? 0 : place.index;
    start(device, spec, place);
}

bool device_finish(Device *device, EventSink sink, Backend **backend, Error *error)
{
    background_wait(&device->opening);
    if (!device->backend && device->wanted.kind == DEVICE_CUDA) {
        error_fill_at(error, device->position, "%s", device->problem.message);
        error->status = device->problem.status;
        return false;
    }
    if (!device->backend && device->is_busy)
        return error_set(error, STATUS_SYSTEM,
                         "%s; see what is using the GPU with nvidia-smi, or add device=cuda:N for "
                         "another, or device=cpu",
                         device->problem.message);
    if (!device->backend) {
        /* Whoever has a driver expects the GPU, and must hear of it even in a quiet run. */
        if (device->wanted.kind == DEVICE_AUTO)
            sink_say(sink, nvidia_driver_is_present() ? EVENT_WARNING : EVENT_NOTE,
                     "using the CPU: %s", device->problem.message);
        if (device->engine == ENGINE_RESIDENT)
            sink_note(sink, "the resident engine is for GPUs, so it is not used");
        if (!cpu_backend_open(device->place.threads, &device->backend, error))
            return false;
    }
    *backend = device->backend;
    /* tf32 only allows a GPU to round, so fp32 in its place is no news on the CPU. */
    const Target *target = &device->backend->target;
    if (target->precision != device->precision &&
        (target->architecture || device->precision != PRECISION_TF32))
        sink_note(sink, "%s has no %s, so it uses %s", device->backend->device,
                  precision_name(device->precision), precision_name(target->precision));
    return true;
}

void device_close(Device *device)
{
    background_wait(&device->opening);
    if (device->backend)
        device->backend->ops->close(device->backend);
    device->backend = NULL;
}
