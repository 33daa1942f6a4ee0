/* ---- Links: the weighted sums of what a block reads ---- */
#ifndef EDGERES_LINKS_H
#define EDGERES_LINKS_H

#include "model.h"
#include "primitives.h"

#if EDGERES_WITH_WHOLE_TABLES || EDGERES_WITH_ADDERS
/* A running sum, which the compiler is not to take apart: that would need more registers. */
EDGERES_INLINE edgeres_entry_t edgeres_hold(edgeres_entry_t sum)
{
#if EDGERES_WITH_Q15
    EDGERES_KEEP(sum);
#endif
    return sum;
}

#endif
#if EDGERES_WITH_TABLES
/* Weights of one size need no products: four terms have only 16 signed sums, so list those once
 * and let each unit pick one. Bit n of an entry's index is set if term n is added. */

/* Takes one more term into a table of `size` entries, which doubles them. */
EDGERES_COMPACT void edgeres_add_term(edgeres_entry_t *table, uint_fast8_t size,
    edgeres_entry_t term)
{
    edgeres_entry_t *plus = &table[size];
    do {
        const edgeres_entry_t entry = *table;
        *plus = entry + term;
        ++plus;
        *table = entry - term;
        ++table;
        --size;
    } while (size != 0u);
}

#if EDGERES_WITH_WHOLE_TABLES
#ifndef __AVR__ /* too long there */
EDGERES_INLINE edgeres_entry_t edgeres_put(edgeres_entry_t *entry, edgeres_entry_t sum)
{
    *entry = edgeres_hold(sum);
    return *entry;
}

/* Four terms at once. In Gray code order, each entry is one addition from the last. */
EDGERES_OUTLINE void edgeres_fill_table(edgeres_entry_t *table, const edgeres_value_t *x,
    edgeres_fast_t scale, edgeres_entry_t start)
{
    edgeres_entry_t a = (edgeres_entry_t)(scale * x[0]);
    edgeres_entry_t b = (edgeres_entry_t)(scale * x[1]);
    edgeres_entry_t c = (edgeres_entry_t)(scale * x[2]);
    edgeres_entry_t d = (edgeres_entry_t)(scale * x[3]);
    edgeres_entry_t sum = edgeres_put(&table[0], start - a - b - c - d);
    a += a;
    b += b;
    c += c;
    d += d;
    sum = edgeres_put(&table[1], sum + a);
    sum = edgeres_put(&table[3], sum + b);
    sum = edgeres_put(&table[2], sum - a);
    sum = edgeres_put(&table[6], sum + c);
    sum = edgeres_put(&table[7], sum + a);
    sum = edgeres_put(&table[5], sum - b);
    sum = edgeres_put(&table[4], sum - a);
    sum = edgeres_put(&table[12], sum + d);
    sum = edgeres_put(&table[13], sum + a);
    sum = edgeres_put(&table[15], sum + b);
    sum = edgeres_put(&table[14], sum - a);
    sum = edgeres_put(&table[10], sum - c);
    sum = edgeres_put(&table[11], sum + a);
    sum = edgeres_put(&table[9], sum - b);
    (void)edgeres_put(&table[8], sum - a);
}
#endif

#endif
/* The tables of a link. A bias is the last term, and `start` is added to the first table. */
#if EDGERES_WITH_SCATTERED
EDGERES_OUTLINE void edgeres_tabulate(const uint16_t *columns, edgeres_entry_t *table,
    const edgeres_value_t *source, const edgeres_link_t *link, edgeres_entry_t start)
{
    const uint16_t *column = &columns[EDGERES_GET(edgeres_offset_t, link->columns)];
#else
EDGERES_OUTLINE void edgeres_tabulate(edgeres_entry_t *table, const edgeres_value_t *source,
    const edgeres_link_t *link, edgeres_entry_t start)
{
#endif
    const edgeres_fast_t scale = EDGERES_GET_VALUE(link->scale);
    unsigned left = EDGERES_GET(uint16_t, link->width);
    uint_fast8_t size = 1u;
    source = &source[EDGERES_GET(uint16_t, link->first)];
#if EDGERES_WITH_WHOLE_TABLES
#ifndef __AVR__
    while (left >= 4u) {
#if EDGERES_WITH_SCATTERED
        const edgeres_value_t x[4] = {
            source[column[0]], source[column[1]], source[column[2]], source[column[3]]};
        edgeres_fill_table(table, x, scale, start);
        column = &column[4];
#else
        edgeres_fill_table(table, source, scale, start);
        source = &source[4];
#endif
        EDGERES_KEEP(left);
        left -= 4u;
        table = &table[16];
        start = 0;
    }
#endif
#endif
    for (; left != 0u; --left) {
#if EDGERES_WITH_SCATTERED
        const edgeres_fast_t x = source[EDGERES_GET(uint16_t, *column)];
        ++column;
#else
        const edgeres_fast_t x = *source;
        ++source;
#endif
        if (size == 1u) {
            *table = start;
        }
        edgeres_add_term(table, size, (edgeres_entry_t)((edgeres_sum_t)scale * x));
        size = (uint_fast8_t)(2u * size);
        if (size == 16u) {
            size = 1u;
            table = &table[16];
            start = 0;
        }
    }
#if EDGERES_WITH_SIGNED_BIAS
    const edgeres_sum_t bias = EDGERES_GET_SUM(link->bias);
    if (bias != 0) {
        if (size == 1u) {
            *table = start;
        }
        edgeres_add_term(table, size, (edgeres_entry_t)bias);
    }
#endif
}

/* The entry that lies `offset` bytes into `tables`. */
EDGERES_INLINE edgeres_sum_t edgeres_entry_at(const edgeres_entry_t *tables, unsigned offset)
{
    edgeres_sum_t entry;
#ifdef EDGERES_TUNED
    /* This saves the division, where the compiler keeps track of alignment. At -Og it does not. */
    const size_t alignment = __alignof__(edgeres_entry_t);
    const void *const at = __builtin_assume_aligned(&((const unsigned char *)tables)[offset],
        __alignof__(edgeres_entry_t));
    if (__builtin_constant_p((uintptr_t)at % alignment) != 0) {
        (void)__builtin_memcpy(&entry, at, sizeof entry);
    } else
#endif
    {
        entry = (edgeres_sum_t)tables[offset / sizeof *tables];
    }
    return entry;
}

/* A unit's entry in table `group`. Its byte holds the four signs, as the offset in bytes of that
 * entry among four tables. */
EDGERES_INLINE edgeres_sum_t edgeres_look_up(const edgeres_entry_t *tables, const uint8_t *signs,
    int group)
{
#if EDGERES_WITH_PI
    const uint8_t offset = signs[group];
#else
    const uint8_t offset = EDGERES_GET(uint8_t, signs[group]);
#endif
    const edgeres_entry_t *four = &tables[group / 4 * 64];
#ifndef __AVR__
    EDGERES_KEEP(four);
#endif
    return edgeres_entry_at(four, offset);
}

/* Adds a unit's entry in table `group`, unless that is the first or past the last. */
EDGERES_FOLDED edgeres_sum_t edgeres_add_entry(edgeres_sum_t sum, const edgeres_entry_t *tables,
    const uint8_t *signs, int group, int count)
{
    return ((group > 0) && (group < count)) ? (sum + edgeres_look_up(tables, signs, group)) : sum;
}

EDGERES_FOLDED edgeres_sum_t edgeres_add_four_entries(edgeres_sum_t sum,
    const edgeres_entry_t *tables, const uint8_t *signs, int group, int count)
{
    sum = edgeres_add_entry(sum, tables, signs, group, count);
    sum = edgeres_add_entry(sum, tables, signs, group + 1, count);
    sum = edgeres_add_entry(sum, tables, signs, group + 2, count);
    return edgeres_add_entry(sum, tables, signs, group + 3, count);
}

/* Adds a unit's entries in all `count` tables but the first. They are written out, since a loop
 * would double their cost and not every compiler can be told to unroll one. */
EDGERES_FOLDED edgeres_sum_t edgeres_add_entries(edgeres_sum_t sum, const edgeres_entry_t *tables,
    const uint8_t *signs, int count)
{
    sum = edgeres_add_four_entries(sum, tables, signs, 0, count);
    if (count > 4) {
        sum = edgeres_add_four_entries(sum, tables, signs, 4, count);
    }
    if (count > 8) {
        sum = edgeres_add_four_entries(sum, tables, signs, 8, count);
        sum = edgeres_add_four_entries(sum, tables, signs, 12, count);
    }
    if (count > 16) {
        sum = edgeres_add_four_entries(sum, tables, signs, 16, count);
        sum = edgeres_add_four_entries(sum, tables, signs, 20, count);
        sum = edgeres_add_four_entries(sum, tables, signs, 24, count);
    }
    for (int group = 28; group < count; group += 4) {
        sum = edgeres_add_four_entries(sum, tables, signs, group, count);
    }
    return sum;
}

#endif
#if EDGERES_WITH_DENSE
EDGERES_INLINE edgeres_sum_t edgeres_add_dense(edgeres_sum_t sum, const edgeres_value_t *weight,
    const edgeres_value_t *source, unsigned width)
{
#if EDGERES_WITH_Q15
#ifdef EDGERES_DSP
    for (; width >= 2u; width -= 2u) {
        sum = edgeres_multiply_add_pairs(sum, edgeres_pair(weight), edgeres_pair(source));
        weight = &weight[2];
        source = &source[2];
    }
#endif
#endif
    for (; width != 0u; --width) {
        sum = edgeres_multiply_add(sum, EDGERES_GET_VALUE(*weight), *source);
        ++weight;
        ++source;
    }
    return sum;
}

#endif
#if EDGERES_WITH_SPARSE
EDGERES_INLINE edgeres_sum_t edgeres_add_sparse(edgeres_sum_t sum, const edgeres_value_t *weight,
    const edgeres_value_t *source, const uint16_t *column, unsigned width)
{
    for (; width != 0u; --width) {
        const edgeres_fast_t size = EDGERES_GET_VALUE(*weight);
        sum = edgeres_multiply_add(sum, size, source[EDGERES_GET(uint16_t, *column)]);
        ++weight;
        ++column;
    }
    return sum;
}

#endif
#endif
