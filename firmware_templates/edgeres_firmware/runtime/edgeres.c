/* The runtime by itself, for a descriptor that is filled in at run time. An exported header holds
 * the same code, with a constant descriptor and its own versions of the functions below. */
#include "calls.h"

EDGERES_INLINE const edgeres_descriptor_t *edgeres_describe(const edgeres_state_t *state)
{
    return state->model;
}

EDGERES_INLINE void edgeres_wipe(edgeres_state_t *state, int listener)
{
    edgeres_zero(state->memory, state->memory_bytes);
    state->count = 0u;
    state->age = 0u;
    state->clock = 0u;
    state->started = 0u;
    edgeres_zero(state->alarming, sizeof state->alarming);
    if (listener != 0) {
        edgeres_zero(&state->listener, sizeof state->listener);
    }
}

static void edgeres_update_listed(edgeres_state_t *state, int n, const edgeres_value_t *inputs,
    const edgeres_value_t *previous)
{
    const edgeres_descriptor_t *const model = state->model;
    const edgeres_kernel_t *const kernel =
        &model->kernels[EDGERES_GET(uint16_t, model->block_kernels[n])];
    edgeres_entry_t entries[EDGERES_ENTRIES];
    edgeres_update_block(state, kernel, &model->blocks[n], inputs, previous, entries);
}

EDGERES_INLINE void edgeres_update_blocks(edgeres_state_t *state, const edgeres_value_t *inputs,
    const edgeres_value_t *previous)
{
    for (int n = 0; n < state->model->block_count; ++n) {
        edgeres_update_listed(state, n, inputs, previous);
    }
}

#if EDGERES_WITH_SCALES
EDGERES_INLINE void edgeres_update_ring(edgeres_state_t *state, int n,
    const edgeres_value_t *inputs)
{
    edgeres_update_listed(state, n, inputs, NULL);
}
#endif
