// Stands in for libcuda.so.1 of the release VERSION. Its GPU's memory is the host's, and it runs no kernel.
#include <stdlib.h>
#include <string.h>

int cuDriverGetVersion(int* version) { return *version = VERSION, 0; }
int cuDeviceGetName(char* name) { return strcpy(name, "Mock"), 0; }
int cuDeviceGetAttribute(int* value, int attribute) { return *value = attribute == 75 ? 9 : 0, 0; }
int cuMemAlloc_v2(void** data, size_t size) { return posix_memalign(data, 256, size); }
int cuMemHostAlloc(void** data, size_t size) { return cuMemAlloc_v2(data, size); }
int cuMemcpyAsync(void* to, const void* from, size_t size) { return memcpy(to, from, size), 0; }
int cuMemsetD8Async(void* to, unsigned char value, size_t size) { return memset(to, value, size), 0; }
int cuInit(void) { return 0; }
