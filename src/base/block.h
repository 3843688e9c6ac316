/* block.h: sixteen bytes that are compared at once, for loops that see every byte of a large text.
 *
 * Comparing a block, as in `bytes == ' '`, gives a block of marks, which &, | and ~ combine. The
 * bytes are signed, so those beyond ASCII are below ' '. The compiler uses vector instructions on a
 * processor that has them. */
#pragma once

#include <endian.h>
#include <stdint.h>
#include <string.h>

#define BLOCK_SIZE 16

typedef signed char byte_block __attribute__((vector_size(BLOCK_SIZE)));

/* All sixteen bytes must be readable. */
static inline byte_block block_at(const char *bytes)
{
    byte_block block;
    memcpy(&block, bytes, sizeof(block));
    return block;
}

/* The place of the first mark, or BLOCK_SIZE if there is none. */
static inline size_t block_first(byte_block marks)
{
    uint64_t halves[2];
    memcpy(halves, &marks, sizeof(halves));
    if (!(halves[0] | halves[1]))
        return BLOCK_SIZE;
    size_t half = !halves[0];
    return half * 8 + (size_t)__builtin_ctzll(le64toh(halves[half])) / 8;
}

static inline size_t block_count(byte_block marks)
{
    const uint64_t ones = 0x0101010101010101;
    uint64_t halves[2];
    memcpy(halves, &marks, sizeof(halves));
    /* The product's top byte is the sum of all eight. */
    return (size_t)(((halves[0] & ones) + (halves[1] & ones)) * ones >> 56);
}
