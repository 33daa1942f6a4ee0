/* ---- One step of a block: for each unit, state += leak * (tanh(sum) - state) ---- */
#ifndef EDGERES_BLOCK_H
#define EDGERES_BLOCK_H

#include "links.h"

/* A link on its way through the units. */
typedef struct {
    const edgeres_value_t *source;
#if EDGERES_WITH_ADDERS
    const edgeres_entry_t *added;
#endif
#if EDGERES_WITH_STORED
    const edgeres_value_t *weights;
    unsigned width;
#endif
#if EDGERES_WITH_SPARSE
    const uint16_t *columns;
#endif
} edgeres_cursor_t;

EDGERES_INLINE void edgeres_clear_cursor(edgeres_cursor_t *cursor)
{
    cursor->source = NULL;
#if EDGERES_WITH_ADDERS
    cursor->added = NULL;
#endif
#if EDGERES_WITH_STORED
    cursor->weights = NULL;
    cursor->width = 0u;
#endif
#if EDGERES_WITH_SPARSE
    cursor->columns = NULL;
#endif
}

/* Where every sum starts. In Q15 the weights are such that it cannot leave int32 from there. */
EDGERES_INLINE edgeres_sum_t edgeres_rounding(const edgeres_descriptor_t *model)
{
#if EDGERES_WITH_Q15
    return INT32_C(1) << (model->shift - 1);
#else
    (void)model;
    return 0.0f;
#endif
}

/* Does what all units share of link `n`, if the block has one. */
EDGERES_FOLDED void edgeres_open_link(const edgeres_descriptor_t *model,
    const edgeres_kernel_t *kernel, const edgeres_block_t *block,
    const edgeres_value_t *const *sources, edgeres_entry_t *entries, edgeres_cursor_t *cursors,
    int n)
{
    if (n < EDGERES_LINKS) {
        edgeres_clear_cursor(&cursors[n]);
    }
    if ((n < EDGERES_LINKS) && (n < kernel->links)) {
        const edgeres_route_t *const route = &kernel->routes[n];
        const edgeres_link_t *const link = &block->links[n];
        const edgeres_value_t *const source = sources[route->source];
        edgeres_cursor_t *const cursor = &cursors[n];
#if EDGERES_WITH_SIGNS
        const edgeres_entry_t start =
            (n == kernel->opener) ? (edgeres_entry_t)edgeres_rounding(model) : 0;
#else
        (void)entries;
#endif
#if EDGERES_WITH_TABLES
        if (route->method == EDGERES_TABLES) {
#if EDGERES_WITH_SCATTERED
            edgeres_tabulate(model->columns, &entries[route->entry], source, link, start);
#else
            edgeres_tabulate(&entries[route->entry], source, link, start);
#endif
        }
#endif
        if (route->method != EDGERES_TABLES) {
            cursor->source = &source[EDGERES_GET(uint16_t, link->first)];
        }
#if EDGERES_WITH_ADDERS
        if (route->method == EDGERES_ADDERS) {
            const edgeres_fast_t scale = EDGERES_GET_VALUE(link->scale);
            route->add_up(&entries[route->entry], cursor->source, scale, start);
            cursor->added = &entries[route->entry];
        }
#endif
#if EDGERES_WITH_STORED
        if (route->method >= EDGERES_DENSE) {
            unsigned width = EDGERES_GET(uint16_t, link->width);
            EDGERES_KEEP(width); /* one loop for any width */
            cursor->width = width;
            cursor->weights = &model->weights[EDGERES_GET(edgeres_offset_t, link->weights)];
        }
#endif
#if EDGERES_WITH_SPARSE
        if (route->method == EDGERES_SPARSE) {
            cursor->columns = &model->columns[EDGERES_GET(edgeres_offset_t, link->columns)];
        }
#endif
    }
}

#if EDGERES_WITH_ADDERS || EDGERES_WITH_STORED
/* Adds the next unit's part of link `n`, unless that has tables or has opened the sum. */
EDGERES_FOLDED edgeres_sum_t edgeres_add_link(edgeres_sum_t sum, const edgeres_kernel_t *kernel,
    edgeres_cursor_t *cursors, int n)
{
    if ((n < EDGERES_LINKS) && (n < kernel->links) && (n != kernel->opener)) {
        const edgeres_method_t method = kernel->routes[n].method;
        edgeres_cursor_t *const cursor = &cursors[n];
#if EDGERES_WITH_ADDERS
        if (method == EDGERES_ADDERS) {
            sum += (edgeres_sum_t)*cursor->added;
            ++cursor->added;
        }
#endif
#if EDGERES_WITH_DENSE
        if (method == EDGERES_DENSE) {
            sum = edgeres_add_dense(sum, cursor->weights, cursor->source, cursor->width);
            cursor->weights = &cursor->weights[cursor->width];
        }
#endif
#if EDGERES_WITH_SPARSE
        if (method == EDGERES_SPARSE) {
            sum = edgeres_add_sparse(sum, cursor->weights, cursor->source, cursor->columns,
                cursor->width);
            cursor->weights = &cursor->weights[cursor->width];
            cursor->columns = &cursor->columns[cursor->width];
        }
#endif
    }
    return sum;
}

#endif
/* `entries` is room for its tables and sums. `previous` holds the states before the step. */
EDGERES_FOLDED void edgeres_update_block(edgeres_state_t *state, const edgeres_kernel_t *kernel,
    const edgeres_block_t *block, const edgeres_value_t *inputs, const edgeres_value_t *previous,
    edgeres_entry_t *entries)
{
    const edgeres_descriptor_t *const model = edgeres_describe(state);
    const edgeres_value_t *const sources[3] = {inputs, state->units, previous};
    edgeres_cursor_t cursors[EDGERES_LINKS];
    edgeres_open_link(model, kernel, block, sources, entries, cursors, 0);
    edgeres_open_link(model, kernel, block, sources, entries, cursors, 1);
    edgeres_open_link(model, kernel, block, sources, entries, cursors, 2);
    edgeres_open_link(model, kernel, block, sources, entries, cursors, 3);
#if EDGERES_WITH_PI
    const uint8_t *signs = &state->signs[EDGERES_GET(edgeres_offset_t, block->signs)];
#elif EDGERES_WITH_TABLES
    const uint8_t *signs = &model->signs[EDGERES_GET(edgeres_offset_t, block->signs)];
#endif
#if EDGERES_WITH_STORED_BIAS
    const edgeres_sum_t *bias =
        (kernel->stored_bias != 0) ? &model->biases[EDGERES_GET(uint16_t, block->biases)] : NULL;
#endif
#if EDGERES_WITH_ADDERS
    const edgeres_entry_t *opening = entries; /* the first sums, if no tables come before them */
#endif
#if EDGERES_WITH_CHANGES
    edgeres_sum_t *change =
        (model->changes_at >= 0) ? &state->changes[EDGERES_GET(uint16_t, block->first)] : NULL;
#if !EDGERES_WITH_Q15
    const float share = 1.0f / (float)state->count;
#endif
#endif
    edgeres_fast_t ring = EDGERES_GET_VALUE(block->ring);
    edgeres_fast_leak_t leak = EDGERES_GET_LEAK(block->leak);
#if EDGERES_WITH_Q15
#ifdef EDGERES_DSP
    EDGERES_KEEP(ring);
    EDGERES_KEEP(leak);
#endif
#endif
    edgeres_value_t *unit = &state->units[EDGERES_GET(uint16_t, block->first)];
    const edgeres_value_t *const end = &unit[EDGERES_GET(uint16_t, block->units)];
    edgeres_fast_t old = end[-1];
#if EDGERES_WITH_UNROLLING
#if defined(EDGERES_THUMB1) && (__GNUC__ >= 8)
#pragma GCC unroll 2
#endif
#endif
    do {
        edgeres_sum_t sum = edgeres_rounding(model);
#if EDGERES_WITH_TABLES
        if (kernel->tables > 0) {
            sum = edgeres_look_up(entries, signs, 0);
        }
#endif
#if EDGERES_WITH_ADDERS
        if ((kernel->tables == 0) && (kernel->opener >= 0)) {
            sum = (edgeres_sum_t)*opening;
            ++opening;
        }
#endif
        sum = edgeres_multiply_add(sum, ring, old);
#if EDGERES_WITH_TABLES
        sum = edgeres_add_entries(sum, entries, signs, kernel->tables);
        signs = &signs[kernel->tables];
#endif
#if EDGERES_WITH_ADDERS || EDGERES_WITH_STORED
        sum = edgeres_add_link(sum, kernel, cursors, 0);
        sum = edgeres_add_link(sum, kernel, cursors, 1);
        sum = edgeres_add_link(sum, kernel, cursors, 2);
        sum = edgeres_add_link(sum, kernel, cursors, 3);
#endif
#if EDGERES_WITH_STORED_BIAS
        if (kernel->stored_bias != 0) {
            sum += EDGERES_GET_SUM(*bias);
            ++bias;
        }
#endif
#if EDGERES_WITH_Q15
        old = edgeres_activate(sum, unit, leak, model->shift);
#else
        old = edgeres_activate(sum, unit, leak);
#endif
#if EDGERES_WITH_CHANGES
        if (model->changes_at >= 0) {
#if EDGERES_WITH_Q15
            *change += (int32_t)edgeres_distance(*unit, old);
#else
            *change += (edgeres_distance(*unit, old) - *change) * share;
#endif
            ++change;
        }
#endif
        ++unit;
    } while (unit != end);
}

#endif
