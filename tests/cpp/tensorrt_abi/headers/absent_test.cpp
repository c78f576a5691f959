#include <gtest/gtest.h>

TEST(TensorRtHeaders, AgreeWithOurDeclarations) { GTEST_SKIP() << "configure with -DTensorRT_ROOT=<an SDK's folder>"; }
