//% set inputs = program.inputs
/* ---- The step ---- */

//% if fixed and plan.scales_inputs
/* input = (code * gain + offset) >> shift. The offset centres it and rounds it. */
static const struct {
    int32_t offset;
    int16_t gain;
    uint8_t shift;
} name_channels[NAME_INPUTS] NAME_ROM = {
//% for centre, gain, shift in zip(inputs.centre, inputs.gain, inputs.shift)
    { {{- 2 ** shift // 2 - centre * gain }}, {{ gain }}, {{ shift -}} },
//% endfor
};

//% elif not fixed
static const struct {
    float centre, gain;
} name_channels[NAME_INPUTS] NAME_ROM = {
//% for row in zip(inputs.centre, inputs.gain)
    { {{- row | map("number") | join(", ") -}} },
//% endfor
};

//% endif
/* Brings a sample into the range from -1 to 1. */
NAME_COMPACT void name_normalise(const name_input_t *input, name_value_t *inputs)
{
    for (int channel = 0; channel < NAME_INPUTS; ++channel) {
//% if not fixed
        const float x = (input[channel] - NAME_GET_FLOAT(name_channels[channel].centre)) *
            NAME_GET_FLOAT(name_channels[channel].gain);
        inputs[channel] = x >= 1.0f ? 1.0f : x >= -1.0f ? x : x < -1.0f ? -1.0f : 0.0f;
//% elif plan.scales_inputs
        const int32_t x = name_multiply_add(NAME_GET_SUM(name_channels[channel].offset),
            input[channel], NAME_GET_VALUE(name_channels[channel].gain)) >>
            NAME_GET(uint8_t, name_channels[channel].shift);
        inputs[channel] = (int16_t)(x > 32767 ? 32767 : x < -32767 ? -32767 : x);
//% else
        inputs[channel] = input[channel] < -32767 ? (int16_t)-32767 : input[channel];
//% endif
    }
}
{# #}
void name_step(name_state_t *state, const name_input_t *input)
{
//% if "input" in features
    name_value_t *const inputs = state->inputs;
//% else
    name_value_t inputs[NAME_INPUTS];
//% endif
    name_normalise(input, inputs);
//% if "previous" in plan.sources
    name_value_t previous[NAME_UNITS];
    for (int unit = 0; unit < NAME_UNITS; ++unit) {
        previous[unit] = state->units[unit];
        NAME_KEEP(unit); /* or the compiler would link memcpy */
    }
//% endif
//% if pooled
    const int full = state->count == NAME_MEMORY;
    if (!full) ++state->count;
//% for feature in plan.averages
    if (full) name_forget(state->{{ feature }}s);
//% endfor
//% endif
//% if warmup
    if (state->age < NAME_WARMUP) ++state->age;
//% endif
//% for index, first, stop in runs
//% set sources = plan.kernels[index].routes | map(attribute="source") | list
//% set arguments = (", inputs" if "input" in sources else "") ~ (", previous" if "previous" in sources else "")
//% if stop - first == 1
    name_update_{{ index }}(state, &name_blocks[{{ first }}]{{ arguments }});
//% else
    for (int block = {{ first }}; block < {{ stop }}; ++block) {
        name_update_{{ index }}(state, &name_blocks[block]{{ arguments }});
    }
//% endif
//% endfor
//% if "mean" in features
    name_pool_means(state);
//% endif
//% if "max" in features
    name_pool_peaks(state, full);
//% endif
}

//% set cleared = "offsetof(%s_state_t, signs)" % name if plan.series else "sizeof *state"
//% set triggered = events and events.trigger
//% if triggered
/* Resets the first `bytes` of the state. */
NAME_OUTLINE void name_clear(name_state_t *state, size_t bytes)
//% else
void name_reset(name_state_t *state)
//% endif
{
    name_zero(state, {{ "bytes" if triggered else cleared }});
//% if "max" in features
    for (int unit = 0; unit < {{ network.units | padded }}; ++unit) state->peaks[unit] = {{ "INT16_MIN" if fixed else "-1.0f" }};
//% endif
}

//% if triggered
void name_reset(name_state_t *state)
{
    name_clear(state, {{ cleared }});
}

//% endif
void name_init(name_state_t *state)
{
//% if plan.series
    name_compute_signs(state->signs);
//% endif
    name_reset(state);
}
