#pragma once

// Has GCC interleave the chains of instructions that `for_lanes_together` lays side by side, as it does not on x86 by
// default. It covers what follows it, so it must precede the vector headers.
#if defined(__GNUC__) && !defined(__clang__)
#pragma GCC optimize("schedule-insns", "sched-pressure")
#endif
