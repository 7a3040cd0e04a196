#pragma once

/// Compiles a function a second time for AVX2, and chooses when the program starts.
#ifdef __x86_64__
#define KRONIKA_VECTORIZED __attribute__((target_clones("arch=x86-64-v3", "default")))
#else
#define KRONIKA_VECTORIZED
#endif
