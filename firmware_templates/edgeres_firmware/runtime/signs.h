/* ---- The reservoir's weights: minus for a decimal digit of pi below 5, else plus ---- */
#ifndef EDGERES_SIGNS_H
#define EDGERES_SIGNS_H

#include "division.h"
#include "model.h"

/* limbs = 2 + limbs * term / (2 term + 1). Limb 0 is the whole part, and each other holds four
 * digits but may reach 20000, which lets one pass both multiply and divide. */
EDGERES_COMPACT void edgeres_apply_term(uint16_t *limbs, const uint16_t *end, unsigned term)
{
    edgeres_division_t division;
    uint16_t *limb = limbs;
    edgeres_prepare_division(&division, 2u * (edgeres_divisor_t)term + 1u);
    division.rest = 0u;
    do {
        division.rest = (edgeres_divisor_t)division.rest * UINT32_C(10000) + (uint32_t)*limb * term;
        *limb = edgeres_divide(&division);
        ++limb;
    } while (limb != end);
    limbs[0] = (uint16_t)(limbs[0] + 2u);
}

/* Euler's series, pi = 2 + 1/3 (2 + 2/5 (2 + 3/7 (2 + ...))), from the inside out. Inner terms
 * count for less, so they get fewer limbs. */
EDGERES_COMPACT void edgeres_compute_pi(uint16_t *limbs, unsigned count, unsigned terms)
{
    uint16_t *end = &limbs[1];
    int thirds = 0; /* a limb is worth 40/3 terms */
    limbs[0] = 0u;
    for (unsigned term = terms; term != 0u; --term) {
        if (thirds < 3) {
            thirds += 40;
            if (end <= &limbs[count]) {
                *end = 0u;
                ++end;
            }
        }
        edgeres_apply_term(limbs, end, term);
        thirds -= 3;
    }
    --end;
    while (end != limbs) {
        while (*end >= 10000u) {
            *end = (uint16_t)(*end - 10000u);
            ++end[-1];
            EDGERES_KEEP(end); /* or the compiler would link a division for this */
        }
        --end;
    }
}

/* Whether a digit is 5 or more. Digit 0 is the first after the point. */
EDGERES_COMPACT uint_fast8_t edgeres_is_plus(const uint16_t *limbs, unsigned digit)
{
    unsigned rest = limbs[1u + digit / 4u];
    for (unsigned ahead = digit % 4u; ahead != 0u; --ahead) {
        while (rest >= 1000u) {
            EDGERES_KEEP(rest);
            rest -= 1000u;
        }
        rest *= 10u;
    }
    return (rest >= 5000u) ? 1u : 0u;
}

/* Fills in the bytes that edgeres_look_up takes. */
EDGERES_COMPACT void edgeres_write_patch(uint8_t *signs, const edgeres_patch_t *patch,
    const uint16_t *limbs)
{
    uint8_t *row = &signs[EDGERES_GET(edgeres_offset_t, patch->offset)];
    unsigned digit = EDGERES_GET(uint16_t, patch->digit);
    unsigned column = EDGERES_GET(uint16_t, patch->column);
    for (; digit <= EDGERES_GET(uint16_t, patch->last_digit); ++digit) {
        const unsigned plus = edgeres_is_plus(limbs, digit);
        row[column / 4u] |= (uint8_t)(((column / 4u) << 6) | (plus << (column % 4u + 2u)));
        if (column == EDGERES_GET(uint16_t, patch->last_column)) {
            column = EDGERES_GET(uint16_t, patch->column);
            row = &row[EDGERES_GET(uint16_t, patch->stride)];
        } else {
            ++column;
        }
    }
}

EDGERES_OUTLINE void edgeres_compute_signs(edgeres_state_t *state)
{
    const edgeres_descriptor_t *const model = edgeres_describe(state);
    const edgeres_patch_t *const end = &model->patches[model->patch_count];
    uint8_t *const signs = state->signs;
    uint16_t limbs[1 + EDGERES_LIMBS];
    edgeres_zero(signs, model->sign_bytes);
    edgeres_compute_pi(limbs, model->limbs, model->terms);
    for (const edgeres_patch_t *patch = model->patches; patch != end; ++patch) {
        EDGERES_KEEP(patch); /* one copy of the loop */
        edgeres_write_patch(signs, patch, limbs);
    }
}

#endif
