/* ---- Events: from scores on an endless stream to a few decisions ---- */

#define NAME_MARGIN UINT32_C({{ events.raw_margin(readout) }}) /* the lead that a class needs over every other */

NAME_OUTLINE int name_decide(const name_state_t *state)
{
    name_output_t scores[NAME_OUTPUTS];
    name_read(state, scores);
    const int best = name_best(scores);
//% if events.raw_margin(readout)
    for (int n = 0; n < NAME_OUTPUTS; ++n) {
        const uint32_t lead = (uint32_t)scores[best] - (uint32_t)scores[n];
        if (n != best && lead < NAME_MARGIN) return NAME_UNKNOWN;
    }
//% endif
    return best;
}

//% if events.trigger
//% set trigger = events.trigger
/* Motion is the summed distance of the inputs from a baseline that follows them. A gesture starts
 * when motion reaches LEVEL. It ends after LONGEST steps, or after SHORTEST once motion has been
 * below LEVEL for QUIET steps. The next can start after QUIET more. */
#define NAME_LEVEL INT32_C({{ trigger.level }})
#define NAME_BASELINE_BITS {{ trigger.baseline_bits }}
#define NAME_SHORTEST {{ [trigger.shortest, 1] | max }}u
#define NAME_LONGEST {{ [trigger.longest, 1] | max }}u
#define NAME_QUIET {{ trigger.quiet }}u

enum { NAME_FRESH, NAME_ARMED, NAME_MOVING, NAME_SETTLING };

void name_reset(name_state_t *state)
{
    name_reset_network(state);
    name_zero(state->baseline, sizeof state->baseline);
    state->age = state->calm = 0;
    state->phase = NAME_FRESH;
}

NAME_OUTLINE int32_t name_motion(name_state_t *state, const name_input_t *input)
{
    int16_t inputs[NAME_INPUTS];
    int32_t motion = 0;
    name_normalise(input, inputs);
    for (int n = 0; n < NAME_INPUTS; ++n) {
        const int32_t base = state->phase == NAME_FRESH ? inputs[n] : state->baseline[n];
        const int32_t gap = inputs[n] - base, half = INT32_C(1) << NAME_BASELINE_BITS >> 1;
        state->baseline[n] = (int16_t)(base + ((gap + half) >> NAME_BASELINE_BITS));
        motion += gap < 0 ? -gap : gap;
    }
    return motion;
}

int name_listen(name_state_t *state, const name_input_t *input)
{
    const int moving = name_motion(state, input) >= NAME_LEVEL;
    if (state->phase == NAME_FRESH) state->phase = NAME_ARMED;
    if (moving) state->calm = 0;
    else if (state->calm != NAME_QUIET) ++state->calm;
    const int rested = state->calm == NAME_QUIET;
    if (state->phase == NAME_ARMED && moving) {
        name_reset_network(state);
        state->phase = NAME_MOVING;
        state->age = 0;
    }
    if (state->phase != NAME_MOVING) {
        if (rested) state->phase = NAME_ARMED;
        return NAME_NO_EVENT;
    }
    name_step(state, input);
    if (++state->age < NAME_LONGEST && (state->age < NAME_SHORTEST || !rested)) return NAME_NO_EVENT;
    state->phase = NAME_SETTLING;
    state->calm = 0;
    return name_decide(state);
}
//% else
/* The scores are looked at on every STRIDE-th step. A decision is an event once DEBOUNCE looks in
 * a row gave it, unless the last event was the same. */
#define NAME_STRIDE {{ events.stride }}u
#define NAME_DEBOUNCE {{ events.debounce }}u

void name_reset(name_state_t *state)
{
    name_reset_network(state);
    state->waited = state->held = 0;
    state->pending = state->current = NAME_NO_EVENT;
}

int name_listen(name_state_t *state, const name_input_t *input)
{
    name_step(state, input);
    if (++state->waited < NAME_STRIDE) return NAME_NO_EVENT;
    state->waited = 0;
    const int decision = name_decide(state);
    if (decision != state->pending) state->held = 1;
    else if (state->held < NAME_DEBOUNCE) ++state->held;
    state->pending = (int16_t)decision;
    if (state->held < NAME_DEBOUNCE || decision == state->current) return NAME_NO_EVENT;
    state->current = (int16_t)decision;
    return decision;
}
//% endif
