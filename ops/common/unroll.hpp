// Say how the GPU's compiler treats the next loop; host compilers lack the pragma. Unrolling keeps the arrays that a
// loop indexes in registers.
#pragma once

#ifdef __CUDA_ARCH__
#define OPGRAFT_UNROLL _Pragma("unroll")
#define OPGRAFT_KEEP_ROLLED _Pragma("unroll 1")
#else
#define OPGRAFT_UNROLL
#define OPGRAFT_KEEP_ROLLED
#endif
