#include "library/faults.h"

enum { FAULTY_ALGORITHM = 66 };

/* Data-centre Blackwell and Thor; the consumer cards are 12.x. */
static bool has_tensor_memory(int architecture)
{
    return architecture >= 100 && architecture < 120;
}

/* NVIDIA's issue 6580689, from cuBLAS 12.6.3 until CUDA 13.4 Update 1. It strikes when the whole
 * part of terms / splits is a multiple of the kernel's stage, which is itself a multiple of 8.
 * Another split costs next to nothing, so later versions get one too. */
bool fault_drops_terms(int architecture, int version, int algorithm, int splits, int64_t terms)
{
    return (architecture == 90 || has_tensor_memory(architecture)) && version >= 120603 &&
           algorithm == FAULTY_ALGORITHM && splits > 1 && terms % splits != 0 &&
           terms / splits % 8 == 0;
}

/* NVIDIA's issue 5807900, from cuBLAS 12.8 until CUDA 13.2, whose first update has cuBLAS 13.4. It
 * needs a second kernel that uses tensor memory, which ours do not. */
bool fault_forbids_overlap(int architecture, int version)
{
    return has_tensor_memory(architecture) && version >= 120800 && version < 130400;
}
