/* The functions that are looked up in each of NVIDIA's libraries. */
#pragma once

/* clang-format off */
#define DRIVER_FUNCTIONS(F)                                                                        \
    F(cuInit) F(cuDriverGetVersion) F(cuGetErrorString) F(cuDeviceGetCount) F(cuDeviceGet)         \
    F(cuDeviceGetName) F(cuDeviceGetAttribute) F(cuDeviceTotalMem) F(cuDevicePrimaryCtxRetain)     \
    F(cuCtxSetCurrent) F(cuMemGetInfo) F(cuMemAlloc) F(cuMemFree) F(cuMemsetD8Async)               \
    F(cuMemcpyHtoDAsync) F(cuMemcpyDtoHAsync) F(cuStreamCreate) F(cuStreamCreateWithPriority)      \
    F(cuStreamDestroy) F(cuStreamSynchronize) F(cuStreamWaitEvent) F(cuStreamBeginCapture)         \
    F(cuStreamEndCapture) F(cuEventCreate) F(cuEventDestroy) F(cuEventRecord)                      \
    F(cuEventElapsedTime) F(cuModuleLoadData) F(cuModuleUnload) F(cuModuleGetFunction)             \
    F(cuFuncSetAttribute) F(cuLaunchKernelEx) F(cuGraphInstantiateWithFlags) F(cuGraphLaunch)      \
    F(cuGraphDestroy) F(cuEventRecordWithFlags) F(cuEventSynchronize) F(cuMemHostAlloc)            \
    F(cuMemFreeHost) F(cuGraphExecDestroy) F(cuLinkCreate) F(cuLinkAddData) F(cuLinkComplete)      \
    F(cuLinkDestroy)

#define NVRTC_FUNCTIONS(F)                                                                         \
    F(nvrtcVersion) F(nvrtcGetErrorString) F(nvrtcCreateProgram) F(nvrtcCompileProgram)            \
    F(nvrtcGetProgramLogSize) F(nvrtcGetProgramLog) F(nvrtcGetCUBINSize) F(nvrtcGetCUBIN)          \
    F(nvrtcDestroyProgram) F(nvrtcGetPTXSize) F(nvrtcGetPTX) F(nvrtcGetNumSupportedArchs)          \
    F(nvrtcGetSupportedArchs)

#define LINKER_FUNCTIONS(F)                                                                        \
    F(nvJitLinkCreate) F(nvJitLinkAddData) F(nvJitLinkComplete) F(nvJitLinkGetLinkedCubinSize)     \
    F(nvJitLinkGetLinkedCubin) F(nvJitLinkGetErrorLogSize) F(nvJitLinkGetErrorLog)                 \
    F(nvJitLinkDestroy)

#define CUBLAS_FUNCTIONS(F)                                                                        \
    F(cublasLtGetVersion) F(cublasLtGetStatusString) F(cublasLtCreate) F(cublasLtDestroy)          \
    F(cublasLtMatmulDescCreate) F(cublasLtMatmulDescSetAttribute) F(cublasLtMatmulDescDestroy)     \
    F(cublasLtMatrixLayoutCreate) F(cublasLtMatrixLayoutDestroy)                                   \
    F(cublasLtMatmulPreferenceCreate) F(cublasLtMatmulPreferenceSetAttribute)                      \
    F(cublasLtMatmulPreferenceDestroy) F(cublasLtMatmulAlgoGetHeuristic) F(cublasLtMatmul)        \
    F(cublasLtMatrixLayoutSetAttribute) F(cublasLtMatmulAlgoConfigGetAttribute)                    \
    F(cublasLtMatmulAlgoConfigSetAttribute) F(cublasLtMatmulAlgoCheck)

#define CUDNN_FUNCTIONS(F)                                                                         \
    F(cudnnGetVersion) F(cudnnGetCudartVersion) F(cudnnGetErrorString) F(cudnnGetLastErrorString)  \
    F(cudnnCreate) F(cudnnDestroy) F(cudnnSetStream) F(cudnnBackendCreateDescriptor)               \
    F(cudnnBackendDestroyDescriptor) F(cudnnBackendSetAttribute) F(cudnnBackendGetAttribute)       \
    F(cudnnBackendFinalize) F(cudnnBackendExecute)
/* clang-format on */
