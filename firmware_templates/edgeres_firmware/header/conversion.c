/* ---- From and to your own units ---- */

//% if fixed
/* code = (sample - offset) * scale, and value = output * scale + offset. */
typedef struct {
    float offset, scale;
} name_scaling_t;

//% for array, count, format in [("input", "INPUTS", program.inputs), ("output", "OUTPUTS", readout)]
static const name_scaling_t name_{{ array }}_scalings[NAME_{{ count }}] NAME_ROM = {
//% for row in zip(format.offset, format.scale)
    { {{- row | map("float") | map("number") | join(", ") -}} },
//% endfor
};

//% endfor
static const int16_t name_centres[NAME_INPUTS] NAME_ROM = {
{{ program.inputs.centre | numbers }}
};

void name_encode(const float *sample, name_input_t *input)
{
    for (int n = 0; n < NAME_INPUTS; ++n) {
        /* Halves round upward. Doubling is exact, where adding a half is not. */
        const float gap = sample[n] - NAME_GET_FLOAT(name_input_scalings[n].offset);
        const float doubled = gap * (2.0f * NAME_GET_FLOAT(name_input_scalings[n].scale));
        if (doubled >= 65534.0f) {
            input[n] = INT16_MAX;
        } else if (doubled > -65536.0f) {
            const int32_t whole = (int32_t)doubled;
            input[n] = (int16_t)(((float)whole > doubled ? whole : whole + 1) >> 1);
        } else if (doubled < 0.0f) {
            input[n] = INT16_MIN;
        } else {
            input[n] = NAME_GET_VALUE(name_centres[n]); /* NaN */
        }
    }
}

void name_decode(const name_output_t *output, float *values)
{
    for (int n = 0; n < NAME_OUTPUTS; ++n) {
        values[n] = (float)output[n] * NAME_GET_FLOAT(name_output_scalings[n].scale) +
            NAME_GET_FLOAT(name_output_scalings[n].offset);
    }
}
//% else
void name_encode(const float *sample, name_input_t *input)
{
    for (int n = 0; n < NAME_INPUTS; ++n) input[n] = sample[n];
}

void name_decode(const name_output_t *output, float *values)
{
    for (int n = 0; n < NAME_OUTPUTS; ++n) values[n] = output[n];
}
//% endif
