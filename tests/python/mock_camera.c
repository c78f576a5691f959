// Preloaded, this makes /dev/video-mock a Video4Linux camera of 64x48 YUYV at 50 frames a second, which shows pure red.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <linux/videodev2.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

enum { width = 64, height = 48, frame_bytes = 2 * width * height, slot_bytes = 65536, slots = 8, period_us = 20000 };

static int camera = -1;
static long long last_us;
static unsigned sequence;

int open(const char* path, int flags, unsigned mode) {
  if (strcmp(path, "/dev/video-mock") != 0)
    return ((int (*)(const char*, int, unsigned))dlsym(RTLD_NEXT, "open"))(path, flags, mode);
  camera = memfd_create("camera", 0);
  static unsigned char pixels[slots * slot_bytes];
  for (size_t i = 0; i < sizeof pixels; i += 4) memcpy(pixels + i, (unsigned char[]){81, 90, 81, 240}, 4);
  return write(camera, pixels, sizeof pixels) > 0 ? camera : -1;
}

int open64(const char* path, int flags, unsigned mode) { return open(path, flags, mode); }

static int refuse(int error) {
  errno = error;
  return -1;
}

static int dequeue(struct v4l2_buffer* buffer) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  const long long us = (now.tv_sec * 1000000LL) + (now.tv_nsec / 1000);
  if (us - last_us < period_us) return refuse(EAGAIN);
  last_us = us;
  buffer->index = sequence++ % slots;
  buffer->bytesused = frame_bytes;
  buffer->timestamp = (struct timeval){now.tv_sec, now.tv_nsec / 1000};
  return 0;
}

int ioctl(int file, unsigned long request, void* argument) {
  if (file != camera) return ((int (*)(int, unsigned long, void*))dlsym(RTLD_NEXT, "ioctl"))(file, request, argument);
  struct v4l2_buffer* buffer = argument;
  switch ((unsigned)request) {
    case (unsigned)VIDIOC_QUERYCAP:
      ((struct v4l2_capability*)argument)->capabilities = V4L2_CAP_VIDEO_CAPTURE | V4L2_CAP_STREAMING;
      return 0;
    case (unsigned)VIDIOC_G_FMT:
    case (unsigned)VIDIOC_S_FMT:
      ((struct v4l2_format*)argument)->fmt.pix =
          (struct v4l2_pix_format){.width = width, .height = height, .pixelformat = V4L2_PIX_FMT_YUYV};
      return 0;
    case (unsigned)VIDIOC_G_PARM:
      ((struct v4l2_streamparm*)argument)->parm.capture.timeperframe = (struct v4l2_fract){period_us, 1000000};
      return 0;
    case (unsigned)VIDIOC_REQBUFS: ((struct v4l2_requestbuffers*)argument)->count = slots; return 0;
    case (unsigned)VIDIOC_QUERYBUF:
      buffer->length = frame_bytes;
      buffer->m.offset = buffer->index * slot_bytes;
      return 0;
    case (unsigned)VIDIOC_DQBUF: return dequeue(buffer);
    case (unsigned)VIDIOC_G_STD: return refuse(ENODATA);
    default: return 0;
  }
}
