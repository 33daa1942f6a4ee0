/* ---- The self-test. Its samples come from a generator, not from the training data ---- */

static uint32_t name_stir(uint32_t hash, int32_t value)
{
    return hash * UINT32_C({{ generator[0] }}) + (uint32_t)value;
}

//% if not fixed
static const struct {
    float output, tolerance;
} name_expected[NAME_OUTPUTS] NAME_ROM = {
//% for row in zip(test.outputs, test.tolerances)
    { {{- row | map("number") | join(", ") -}} },
//% endfor
};

//% endif
int name_self_test(name_state_t *state)
{
    name_input_t input[NAME_INPUTS];
    name_output_t output[NAME_OUTPUTS];
    uint32_t seed = 0{{ ", checksum = 0" if fixed else "" }};
    name_init(state);
    for (int step = 0; step < {{ test.steps }}; ++step) {
        for (int n = 0; n < NAME_INPUTS; ++n) {
            seed = name_stir(seed, {{ generator[1] }});
            const int32_t noise = (int32_t)(seed >> 16) - 32768;
//% if fixed
            input[n] = (int16_t)(noise >> step % 12);
//% else
            input[n] = NAME_GET_FLOAT(name_channels[n].centre) +
                (float)noise / 32768.0f / NAME_GET_FLOAT(name_channels[n].gain);
//% endif
        }
        name_step(state, input);
        name_read(state, output);
//% if fixed
        for (int n = 0; n < NAME_OUTPUTS; ++n) checksum = name_stir(checksum, output[n]);
//% endif
    }
//% if fixed
    for (int n = 0; n < NAME_UNITS; ++n) checksum = name_stir(checksum, state->units[n]);
    name_reset(state);
    return checksum == UINT32_C({{ test.checksum }});
//% else
    name_reset(state);
    for (int n = 0; n < NAME_OUTPUTS; ++n) {
        const float error = output[n] - NAME_GET_FLOAT(name_expected[n].output);
        const float tolerance = NAME_GET_FLOAT(name_expected[n].tolerance);
        if (!(error <= tolerance && -error <= tolerance)) return 0;
    }
    return 1;
//% endif
}
