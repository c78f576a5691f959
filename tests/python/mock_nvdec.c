// Stands in for libnvcuvid.so.1, beside mock_driver.c. It decodes nothing: each picture that is asked for is the next
// in the file MOCK_SURFACES, of SURFACE_BYTES bytes in rows of PITCH. Without that file it supports no video.
#include <stdio.h>
#include <stdlib.h>

struct Capabilities {
  int question[6];
  unsigned char supported, engines;
  unsigned short formats;
  unsigned most_width, most_height, most_blocks;
};
int cuvidGetDecoderCaps(struct Capabilities* answer) {
  *answer = (struct Capabilities){{0}, getenv("MOCK_SURFACES") != NULL, 1, 0xffff, 4096, 4096, 65536};
  return 0;
}

int cuvidCreateDecoder(FILE** surfaces) { return (*surfaces = fopen(getenv("MOCK_SURFACES"), "rb")) == NULL; }
int cuvidDestroyDecoder(FILE* surfaces) { return fclose(surfaces); }

int cuvidMapVideoFrame64(FILE* surfaces, int index, void** surface, unsigned* pitch) {
  *surface = malloc(SURFACE_BYTES);
  *pitch = PITCH;
  return fread(*surface, SURFACE_BYTES, 1, surfaces) != 1;
}
int cuvidUnmapVideoFrame64(FILE* surfaces, void* surface) { return free(surface), 0; }
