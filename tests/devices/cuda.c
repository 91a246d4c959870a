/* A libcuda whose one kernel runs on the CPU. It checks how arguments arrive, and cannot check the PTX.
 * WRONG_RESULTS makes it a broken card. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int cuGetErrorName(int error, const char **name) { *name = "CUDA_ERROR_NO_DEVICE"; return 0; }
int cuInit(unsigned flags) { return *getenv("CUDA_VISIBLE_DEVICES") ? 0 : 100; }
int cuDeviceGet(int *device, int ordinal) { return *device = ordinal; }
int cuDeviceGetName(char *name, int size, int device) { snprintf(name, size, "NVIDIA A30"); return 0; }
int cuDevicePrimaryCtxRetain(void **context, int device) { *context = malloc(1); return 0; }
int cuCtxSetCurrent(void *context) { free(context); return 0; }
int cuCtxSynchronize(void) { return 0; }
int cuModuleLoadData(void **module, const char *image) { *module = strdup(image); return 0; }
int cuModuleGetFunction(void **function, void *module, const char *name) { return !(*function = strstr(module, name)); }
int cuMemAlloc_v2(uint64_t *address, size_t size) { return !(*address = (uint64_t)calloc(size, 1)); }
int cuMemFree_v2(uint64_t address) { free((void *)address); return 0; }
int cuMemcpyDtoH_v2(void *host, uint64_t address, size_t size) { return !memcpy(host, (void *)address, size); }

int cuLaunchKernel(void *function, unsigned blocks, unsigned gy, unsigned gz, unsigned threads, unsigned by,
                   unsigned bz, unsigned shared, void *stream, void **parameters, void **extra) {
    uint32_t *out = *(uint32_t **)parameters[0], count = getenv("WRONG_RESULTS") ? 0 : blocks * threads;
    for (uint32_t i = 0; i < count; i++) out[i] = i * i;
    return strncmp(function, "squares", 7) || gy * gz * by * bz != 1 || shared || stream || extra;
}
