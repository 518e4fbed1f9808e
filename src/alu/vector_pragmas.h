#pragma once

// The first include of a file that vectorises rules.
//
// Branches must reach the vectoriser as they were written, so the passes that reshape them are off.
// Unrolling afterwards keeps results in registers.
#if !defined(__clang__)
#pragma GCC optimize("tree-vectorize", "vect-cost-model=unlimited", "peel-loops")
#pragma GCC optimize("no-thread-jumps", "no-tree-pre", "no-tree-sink", "no-code-hoisting")
#pragma GCC optimize("no-tree-tail-merge")
#endif
