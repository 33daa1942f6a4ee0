/* ---- Events: from scores on an endless stream to a few decisions ---- */

#define NAME_MARGIN UINT32_C({{ events.raw_margin(readout) }}) /* the lead that a class needs over every other */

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
enum { NAME_INSIDE = 1, NAME_FIRST = 2, NAME_LAST = 4 }; /* a sample's place in a gesture */

NAME_OUTLINE int name_is_moving(name_listener_t *listener, const int16_t *inputs)
{
    int32_t motion = 0;
    for (int n = 0; n < NAME_INPUTS; ++n) {
        const name_fast_t base = listener->phase == NAME_FRESH ? inputs[n] : listener->baseline[n];
        const int32_t gap = (int32_t)inputs[n] - base, half = INT32_C(1) << NAME_BASELINE_BITS >> 1;
        listener->baseline[n] = (int16_t)(base + ((gap + half) >> NAME_BASELINE_BITS));
        motion += (int32_t)name_distance(inputs[n], base);
    }
    return motion >= NAME_LEVEL;
}

NAME_COMPACT int name_find_place(name_listener_t *listener, int moving)
{
    int place = NAME_INSIDE;
    if (moving) listener->calm = 0;
    else if (listener->calm != NAME_QUIET) ++listener->calm;
    const int rested = listener->calm == NAME_QUIET;
    if (listener->phase <= NAME_ARMED && moving) {
        listener->phase = NAME_MOVING, listener->age = 0;
        place |= NAME_FIRST;
    }
    if (listener->phase != NAME_MOVING) {
        if (rested || listener->phase == NAME_FRESH) listener->phase = NAME_ARMED;
        return 0;
    }
    if (++listener->age >= NAME_LONGEST || (listener->age >= NAME_SHORTEST && rested)) {
        listener->phase = NAME_SETTLING, listener->calm = 0;
        place |= NAME_LAST;
    }
    return place;
}

int name_listen(name_state_t *state, const name_input_t *input)
{
    int16_t inputs[NAME_INPUTS];
    name_normalise(input, inputs);
    const int place = name_find_place(&state->listener, name_is_moving(&state->listener, inputs));
    if (place & NAME_FIRST) name_clear(state, offsetof(name_state_t, listener));
    if (place) name_step(state, input);
    return place & NAME_LAST ? name_decide(state, NAME_MARGIN) : NAME_NO_EVENT;
}
//% else
/* The scores are looked at on every STRIDE-th step. A decision is an event once DEBOUNCE looks in
 * a row gave it, unless the last event was the same. */
#define NAME_STRIDE {{ events.stride }}u
#define NAME_DEBOUNCE {{ events.debounce }}u

NAME_COMPACT int name_debounce(name_listener_t *listener, int decision)
{
    const int16_t code = (int16_t)(decision - NAME_NO_EVENT); /* so that a reset leaves none */
    listener->waited = 0;
    if (code != listener->pending) listener->held = 1;
    else if (listener->held < NAME_DEBOUNCE) ++listener->held;
    listener->pending = code;
    if (listener->held < NAME_DEBOUNCE || code == listener->current) return NAME_NO_EVENT;
    listener->current = code;
    return decision;
}

int name_listen(name_state_t *state, const name_input_t *input)
{
    name_step(state, input);
    if (++state->listener.waited < NAME_STRIDE) return NAME_NO_EVENT;
    return name_debounce(&state->listener, name_decide(state, NAME_MARGIN));
}
//% endif
