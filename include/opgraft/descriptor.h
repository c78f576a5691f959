/* The C interface between an operator library and whatever runs it. Operator authors include op.hpp instead.
 *
 * No C++ type, exception or allocation crosses it. A struct that starts with `size` may gain members at its end
 * without a new OPGRAFT_ABI_VERSION, if a reader that ignores them is still right; the others are frozen. A library
 * states the lowest version that describes it: 2 if a port has a role, else 1. What it returns lives until it is
 * unloaded.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

enum {
  OPGRAFT_ABI_VERSION = 2,
  OPGRAFT_MAX_RANK = 8,
  OPGRAFT_ANY_RANK = -1,
  OPGRAFT_WORKSPACE_ALIGNMENT = 256,
  OPGRAFT_NEVER = INT32_MAX
};

/* Element types, numbered as in ONNX. */
enum {
  OPGRAFT_TYPE_NONE = 0,
  OPGRAFT_TYPE_FLOAT32 = 1,
  OPGRAFT_TYPE_UINT8 = 2,
  OPGRAFT_TYPE_INT8 = 3,
  OPGRAFT_TYPE_INT32 = 6,
  OPGRAFT_TYPE_INT64 = 7,
  OPGRAFT_TYPE_STRING = 8, /* attributes only */
  OPGRAFT_TYPE_BOOL = 9,
  OPGRAFT_TYPE_FLOAT16 = 10,
  OPGRAFT_TYPE_BFLOAT16 = 16
};

/* HWC8 stores [N,C,H,W] as [N][H][W][C rounded up to 8]. */
enum { OPGRAFT_FORMAT_LINEAR = 0, OPGRAFT_FORMAT_HWC8 = 1 };
enum { OPGRAFT_DEVICE_CPU = 1, OPGRAFT_DEVICE_CUDA = 2 };

/* Messages */

enum { OPGRAFT_LOG_ERROR = 0, OPGRAFT_LOG_WARNING = 1 };

/* A call that fails reports one error here first. */
typedef struct opgraft_log {
  void* context;
  void (*report)(void* context, int32_t severity, const char* message);
} opgraft_log;

/* Attributes */

/* `count` elements: int64_t (INT64), float (FLOAT32) or terminated const char* (STRING). */
typedef struct opgraft_value {
  const void* data;
  size_t count;
} opgraft_value;

/* How ONNX spells an attribute. A tensor reaches the operator flat, because TensorRT drops its shape. */
enum { OPGRAFT_ATTRIBUTE_SCALAR = 0, OPGRAFT_ATTRIBUTE_LIST = 1, OPGRAFT_ATTRIBUTE_TENSOR = 2 };

/* An attribute as its operator declares it. */
typedef struct opgraft_attribute {
  const char* name;
  int32_t type; /* INT64, FLOAT32 or STRING */
  int32_t kind;
  int32_t required;
  int32_t length; /* the number of elements it must have, or -1 for any */
  double min;     /* inclusive bounds on every element, infinite when there is none */
  double max;
  opgraft_value default_value;
} opgraft_attribute;

/* Inputs and outputs */

enum {
  OPGRAFT_PORT_REQUIRED = 0,
  OPGRAFT_PORT_OPTIONAL = 1, /* an input may be absent; an output exists if output_count() reaches it */
  OPGRAFT_PORT_IGNORED = 2,  /* an optional input of any type and rank, never read */
  OPGRAFT_PORT_VARIADIC = 3  /* the last input, repeated one or more times */
};

/* A declared input or output. */
typedef struct opgraft_port {
  const char* name;
  int32_t kind;
  int32_t rank; /* or OPGRAFT_ANY_RANK */
} opgraft_port;

/* What a required port is for. */
enum {
  OPGRAFT_ROLE_DATA = 0,
  /* An input of integers that decide a shape. The operator gets them as the extents of a tensor without data, so the
   * port's rank is their number. */
  OPGRAFT_ROLE_SHAPE = 1,
  /* The nth such output is the nth such input, updated. The host may give both the same memory. */
  OPGRAFT_ROLE_IN_PLACE = 2,
  /* An output of which only the first rows hold a result. Its shape rule gives the most rows there can be. */
  OPGRAFT_ROLE_COUNTED = 3,
  /* The last output: an INT32 scalar, the number of those rows. */
  OPGRAFT_ROLE_COUNT = 4
};

/* How a tensor's elements are stored. */
typedef struct opgraft_encoding {
  int32_t type;   /* NONE for an ignored input */
  int32_t format; /* HWC8 applies to tensors of rank 4; at any other rank the tensor is linear */
} opgraft_encoding;

/* One combination that the kernels implement: an encoding per declared port. */
typedef struct opgraft_signature {
  const opgraft_encoding* inputs;
  const opgraft_encoding* outputs;
} opgraft_signature;

/* A kernel's input or output. */
typedef struct opgraft_tensor {
  void* data;
  int32_t type; /* NONE when the tensor is absent */
  int32_t format;
  float scale; /* an INT8 element q stands for q * scale */
  int32_t rank;
  int64_t dims[OPGRAFT_MAX_RANK];
} opgraft_tensor;

/* Shapes */

/* A known extent (`symbol` < 0), or the host's handle on one that only a run will settle. */
typedef struct opgraft_dim {
  int64_t value;
  int64_t symbol;
} opgraft_dim;

/* Extents, known or symbolic. */
typedef struct opgraft_shape {
  int64_t rank; /* -1 when the tensor is absent */
  opgraft_dim dims[OPGRAFT_MAX_RANK];
} opgraft_shape;

enum {
  OPGRAFT_DIM_ADD = 0,
  OPGRAFT_DIM_SUBTRACT = 1,
  OPGRAFT_DIM_MULTIPLY = 2,
  OPGRAFT_DIM_FLOOR_DIVIDE = 3,
  OPGRAFT_DIM_CEIL_DIVIDE = 4,
  OPGRAFT_DIM_MIN = 5,
  OPGRAFT_DIM_MAX = 6,
  OPGRAFT_DIM_BROADCAST = 7 /* the right one if the left is 1, else the left */
};

/* The arguments of a shape rule. */
typedef struct opgraft_shape_call {
  size_t size;
  const opgraft_shape* inputs;
  size_t input_count;
  opgraft_shape* outputs;
  size_t output_count;
  /* Arithmetic on extents, called only when an operand is symbolic. */
  void* context;
  opgraft_dim (*apply)(void* context, int32_t operation, opgraft_dim left, opgraft_dim right);
  int64_t last_operation; /* that `apply` knows; OPGRAFT_DIM_MAX for a call that ends before it */
} opgraft_shape_call;

/* Running */

/* `parallel_for` returns once task(argument, i) has run for every i < count. When it is null there is one thread. */
typedef struct opgraft_threads {
  void* pool;
  void (*parallel_for)(void* pool, size_t count, void (*task)(void* argument, size_t index), void* argument);
} opgraft_threads;

/* The arguments of one run. */
typedef struct opgraft_run_call {
  size_t size;
  int32_t signature; /* an index into the operator's signatures */
  int32_t tactic;    /* from 0, the default, to tactic_count - 1 */
  const opgraft_tensor* inputs;
  size_t input_count;
  const opgraft_tensor* outputs;
  size_t output_count;
  void* workspace; /* aligned to OPGRAFT_WORKSPACE_ALIGNMENT; its contents are arbitrary */
  size_t workspace_size;
  void* stream; /* a cudaStream_t */
  opgraft_threads threads;
} opgraft_run_call;

/* Operators */

/* Another spelling, for existing models: `name` in the ONNX `domain` and, from the TensorRT major `tensorrt_since`
 * (0 for all, or OPGRAFT_NEVER), in TensorRT's empty namespace. */
typedef struct opgraft_alias {
  const char* name;
  const char* domain;
  int64_t tensorrt_since;
} opgraft_alias;

enum {
  OPGRAFT_TRAIT_INDEPENDENT_ROWS = 1, /* row i of each output depends on row i of the inputs alone */
  OPGRAFT_TRAIT_NO_CUDA_SOURCE = 2,   /* no build of this source has a CUDA kernel */
  OPGRAFT_TRAIT_SELECTS = 4,          /* the outputs list what was kept of many candidates, as an NMS's do */
  OPGRAFT_TRAIT_BROADCASTS = 8        /* it maps elements of inputs that are broadcast as NumPy's are */
};

/* How an operator fares when the graph around it is put in half precision. */
enum {
  OPGRAFT_HALF_NEUTRAL = 0,        /* it follows its neighbours */
  OPGRAFT_HALF_SUITED = 1,         /* it is what half precision is for, as a matrix product is */
  OPGRAFT_HALF_EXACT_INPUTS = 2,   /* it reads positions, so what computes them stays in float32 */
  OPGRAFT_HALF_LARGE_OUTPUTS = 3,  /* its results may overflow, so it and what follows stay in float32 */
  OPGRAFT_HALF_BOUNDED_OUTPUTS = 4 /* its results are small again, whatever it is given */
};

typedef struct opgraft_instance opgraft_instance; /* attributes bound; immutable, so threads may share it */
typedef struct opgraft_context opgraft_context;   /* an instance ready on one device; one call at a time */

/* One operator: what it declares, and its entry points. */
typedef struct opgraft_operator {
  size_t size;
  const char* domain; /* the ONNX domain and the TensorRT namespace */
  const char* name;
  int32_t version;
  int32_t devices; /* OPGRAFT_DEVICE_* bits */
  int64_t tactic_count;

  const opgraft_alias* aliases;
  size_t alias_count;
  const opgraft_attribute* attributes;
  size_t attribute_count;
  const opgraft_port* inputs;
  size_t input_count;
  const opgraft_port* outputs;
  size_t output_count;
  const opgraft_signature* signatures; /* in order of preference */
  size_t signature_count;
  const char* const* examples; /* valid uses, in the syntax of `opgraft check`: "B,8,16,16 B=1..4 scale=3" */
  size_t example_count;

  /* The host checks values, ports and shapes against the tables above before it calls. Failure is null or non-zero. */

  /* Takes one value per attribute. The host keeps their memory alive until destroy. */
  opgraft_instance* (*create)(const struct opgraft_operator* self, const opgraft_value* values, const opgraft_log* log);
  void (*destroy)(opgraft_instance* instance);
  int32_t (*count_outputs)(const opgraft_instance* instance);
  int32_t (*offers_signature)(const opgraft_instance* instance, int32_t signature);
  int32_t (*infer_shapes)(const opgraft_instance* instance, const opgraft_shape_call* call, const opgraft_log* log);
  /* The answer also covers every smaller shape, every signature and every tactic. All extents are known. */
  int32_t (*workspace_size)(const opgraft_instance* instance, int32_t device, const opgraft_shape* inputs,
                            size_t input_count, size_t* bytes, const opgraft_log* log);
  /* The instance outlives its contexts. */
  opgraft_context* (*attach)(const opgraft_instance* instance, int32_t device, const opgraft_log* log);
  void (*detach)(opgraft_context* context);
  int32_t (*run)(opgraft_context* context, const opgraft_run_call* call, const opgraft_log* log);

  int64_t traits; /* OPGRAFT_TRAIT_* bits; a descriptor of release 0.1.0 ends before them */
  /* One of OPGRAFT_HALF_*. Null, or a descriptor that ends before it, is neutral. */
  int32_t (*half_precision)(const opgraft_instance* instance);

  /* One OPGRAFT_ROLE_* for each input and then each output. Null, or a descriptor that ends before it, has only data.
   */
  const int32_t* roles;
  /* For a host without a CUDA runtime, if a port has a role: copies on `stream`, from the GPU to either device. A copy
   * to the CPU is complete on return. */
  int32_t (*copy_from_gpu)(const struct opgraft_operator* self, int32_t to_device, void* to, const void* from,
                           size_t bytes, void* stream, const opgraft_log* log);
} opgraft_operator;

/* The operators of one library. */
typedef struct opgraft_library {
  size_t size;
  int64_t abi_version;
  const char* error; /* why the library is unusable, or null */
  const opgraft_operator* const* operators;
  size_t operator_count;
} opgraft_library;

#define OPGRAFT_LIBRARY_SYMBOL "opgraft_get_library"
__attribute__((visibility("default"))) const opgraft_library* opgraft_get_library(void);

#ifdef __cplusplus
}
#endif
