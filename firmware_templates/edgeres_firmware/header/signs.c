/* ---- The reservoir's weights: minus for a decimal digit of pi below 5, else plus ---- */

#define NAME_LIMBS {{ plan.series.limbs }}
#define NAME_TERMS {{ plan.series.terms }}u

/* limbs = 2 + limbs * term / (2 term + 1). Limb 0 is the whole part, and each other holds four
 * digits but may reach 20000, which lets one pass both multiply and divide. */
NAME_COMPACT void name_apply_term(uint16_t *limbs, const uint16_t *end, unsigned term)
{
    name_division_t division;
    uint16_t *limb = limbs;
    name_prepare_division(&division, 2 * (name_divisor_t)term + 1);
    division.rest = 0;
    do {
        division.rest = (name_divisor_t)division.rest * UINT32_C(10000) + (uint32_t)*limb * term;
        *limb = name_divide(&division);
    } while (++limb != end);
    limbs[0] = (uint16_t)(limbs[0] + 2);
}

/* Euler's series, pi = 2 + 1/3 (2 + 2/5 (2 + 3/7 (2 + ...))), from the inside out. Inner terms
 * count for less, so they get fewer limbs. */
NAME_COMPACT void name_compute_pi(uint16_t *limbs, unsigned count, unsigned terms)
{
    uint16_t *end = limbs + 1;
    int thirds = 0; /* a limb is worth 40/3 terms */
    limbs[0] = 0;
    for (unsigned term = terms; term; --term, thirds -= 3) {
        if (thirds < 3) {
            thirds += 40;
            if (end <= limbs + count) *end++ = 0;
        }
        name_apply_term(limbs, end, term);
    }
    while (--end != limbs) {
        while (*end >= 10000) {
            *end = (uint16_t)(*end - 10000), ++end[-1];
            NAME_KEEP(end); /* or the compiler would link a division for this */
        }
    }
}

/* Whether a digit is 5 or more. Digit 0 is the first after the point. */
NAME_COMPACT uint_fast8_t name_is_plus(const uint16_t *limbs, unsigned digit)
{
    unsigned rest = limbs[1 + digit / 4];
    for (digit %= 4; digit; --digit, rest *= 10) {
        for (; rest >= 1000; rest -= 1000) NAME_KEEP(rest);
    }
    return rest >= 5000;
}

/* A matrix of signs: the digits from `digit` up to `last_digit`, row by row. A row is `stride`
 * bytes of state->signs, one for every four columns, and gets `column` up to `last_column`. */
typedef struct {
    name_offset_t offset;
    uint16_t stride, column, last_column, digit, last_digit;
} name_patch_t;

static const name_patch_t name_patches[{{ plan.patches | length }}] NAME_ROM = {
//% for patch in plan.patches
    { {{- patch.offset }}, {{ patch.stride }}, {{ patch.column }}, {{ patch.column + patch.width - 1 }}, {{ patch.digit }}, {{ patch.digit + patch.units * patch.width - 1 -}} },
//% endfor
};

/* Fills in the bytes that name_look_up takes. */
NAME_COMPACT void name_write_patch(uint8_t *signs, const name_patch_t *patch,
    const uint16_t *limbs)
{
    uint8_t *row = signs + NAME_GET(name_offset_t, patch->offset);
    unsigned digit = NAME_GET(uint16_t, patch->digit);
    unsigned column = NAME_GET(uint16_t, patch->column);
    do {
        const uint_fast8_t plus = name_is_plus(limbs, digit);
        row[column / 4] |= (uint8_t)(column / 4 << 6 | (unsigned)plus << (column % 4 + 2));
        if (column++ == NAME_GET(uint16_t, patch->last_column)) {
            column = NAME_GET(uint16_t, patch->column);
            row += NAME_GET(uint16_t, patch->stride);
        }
    } while (digit++ != NAME_GET(uint16_t, patch->last_digit));
}

NAME_OUTLINE void name_compute_signs(uint8_t *signs)
{
    uint16_t limbs[1 + NAME_LIMBS];
    name_zero(signs, {{ plan.sign_bytes }});
    name_compute_pi(limbs, NAME_LIMBS, NAME_TERMS);
    for (const name_patch_t *patch = name_patches; patch != name_patches + {{ plan.patches | length }}; ++patch) {
        NAME_KEEP(patch); /* one copy of the loop */
        name_write_patch(signs, patch, limbs);
    }
}
