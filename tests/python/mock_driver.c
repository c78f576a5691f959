// Stands in for libcuda.so.1 of the release VERSION. Its GPU's memory is the host's, and it runs no kernel.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int cuDriverGetVersion(int* version) { return *version = VERSION, 0; }
int cuDeviceGetName(char* name) { return strcpy(name, "Mock"), 0; }
enum { texture_alignment = 14, capability_major = 75 };
int cuDeviceGetAttribute(int* value, int attribute) {
  return *value = attribute == capability_major ? 9 : attribute == texture_alignment ? 512 : 0, 0;
}
int cuMemAlloc_v2(void** data, size_t size) { return posix_memalign(data, 256, size); }
int cuMemHostAlloc(void** data, size_t size) { return cuMemAlloc_v2(data, size); }
int cuMemcpyAsync(void* to, const void* from, size_t size) { return memcpy(to, from, size), 0; }
int cuMemsetD8Async(void* to, unsigned char value, size_t size) { return memset(to, value, size), 0; }
int cuInit(void) { return 0; }

struct Rows {
  size_t x, y;
  int memory;
  char *host, *device, *array;
  size_t pitch;
};
struct RowCopy {
  struct Rows from, to;
  size_t bytes, count;
};
static char* row_of(const struct Rows* rows, size_t y) {
  return (rows->memory == 1 ? rows->host : rows->device) + (rows->y + y) * rows->pitch + rows->x;
}
int cuMemcpy2DAsync_v2(const struct RowCopy* copy) {
  for (size_t y = 0; y < copy->count; ++y) memcpy(row_of(&copy->to, y), row_of(&copy->from, y), copy->bytes);
  return 0;
}

// It has two GPUs. A context is its device's number plus 1, and each thread has its own.
static _Thread_local char* current;
int cuDeviceGetCount(int* count) { return *count = 2, 0; }
int cuDeviceGet(int* device, int index) { return *device = index, 0; }
int cuCtxGetCurrent(void** context) { return *context = current, 0; }
int cuCtxSetCurrent(void* context) { return current = context, 0; }
int cuCtxGetDevice(int* device) { return *device = (int)(size_t)current - 1, current == NULL; }

int cuDevicePrimaryCtxRetain(void** context, int device) {
  const char *path = getenv("MOCK_DRIVER_LOG"), *visible = getenv("CUDA_VISIBLE_DEVICES");
  FILE* log = path ? fopen(path, "a") : NULL;
  if (log) fprintf(log, "%d of %s\n", device, visible ? visible : "all"), fclose(log);
  return *context = (void*)(size_t)(device + 1), 0;
}
