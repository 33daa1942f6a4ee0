/* ---- The reservoir's weights: minus for a decimal digit of pi below 5, else plus ---- */

#define NAME_LIMBS {{ plan.series.limbs }}
#define NAME_TERMS {{ plan.series.terms }}u

/* Euler's series, pi = 2 + 1/3 (2 + 2/5 (2 + 3/7 (2 + ...))), from the inside out. Limb 0 is the
 * whole part, and each other holds four digits. Until the end a limb may reach 20000, which lets
 * one pass both multiply and divide. Inner terms count for less, so they get fewer limbs. */
static void name_compute_pi(uint16_t *limbs, unsigned count, unsigned terms)
{
    uint16_t *end = limbs + 1;
    unsigned thirds = 0; /* a limb is worth 40/3 terms */
    limbs[0] = 0;
    for (unsigned term = terms; term; --term, thirds -= 3) {
        name_division_t division;
        uint16_t *limb = limbs;
        name_prepare_division(&division, 2 * (uint32_t)term + 1);
        division.rest = 0;
        if (thirds < 3) {
            thirds += 40;
            if (end <= limbs + count) *end++ = 0;
        }
        do {
            division.rest = division.rest * 10000 + (uint32_t)*limb * term;
            *limb = (uint16_t)name_divide(&division);
        } while (++limb != end);
        limbs[0] = (uint16_t)(limbs[0] + 2);
    }
    while (--end != limbs) {
        for (; *end >= 10000; ++end[-1]) *end = (uint16_t)(*end - 10000);
    }
}

/* `units` rows of `width` signs, from `digit` on. A unit has `stride` bytes of state->signs, one
 * for every four columns, and these signs start at `column`. */
typedef struct {
    name_offset_t offset;
    uint16_t stride, units, width, column, digit;
} name_patch_t;

static const name_patch_t name_patches[{{ plan.patches | length }}] NAME_ROM = {
//% for patch in plan.patches
    { {{- patch.offset }}, {{ patch.stride }}, {{ patch.units }}, {{ patch.width }}, {{ patch.column }}, {{ patch.digit -}} },
//% endfor
};

/* Fills in the bytes that name_look_up takes. */
NAME_OUTLINE void name_compute_signs(uint8_t *signs)
{
    uint16_t limbs[1 + NAME_LIMBS];
    name_compute_pi(limbs, NAME_LIMBS, NAME_TERMS);
    name_zero(signs, {{ plan.sign_bytes }});
    for (const name_patch_t *patch = name_patches; patch != name_patches + {{ plan.patches | length }}; ++patch) {
        const unsigned first = NAME_GET(uint16_t, patch->column);
        const unsigned stop = first + NAME_GET(uint16_t, patch->width);
        uint8_t *row = signs + NAME_GET(name_offset_t, patch->offset);
        unsigned digit = NAME_GET(uint16_t, patch->digit);
        for (unsigned left = NAME_GET(uint16_t, patch->units); left; --left) {
            for (unsigned column = first; column != stop; ++column, ++digit) {
                unsigned rest = limbs[1 + digit / 4];
                for (unsigned skip = digit % 4; skip; --skip, rest *= 10) {
                    while (rest >= 1000) rest -= 1000;
                }
                row[column / 4] |= (uint8_t)(column / 4 << 6 | (rest >= 5000 ? 4u << column % 4 : 0));
            }
            row += NAME_GET(uint16_t, patch->stride);
        }
    }
}
