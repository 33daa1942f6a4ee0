/* ---- Events: from scores on an endless stream to a few decisions ---- */
#ifndef EDGERES_EVENTS_H
#define EDGERES_EVENTS_H

#include "classes.h"
#include "step.h"

#if EDGERES_WITH_TRIGGER
/* Motion is the summed distance of the inputs from a baseline that follows them. A gesture starts
 * when motion reaches `level`. It ends after `longest` steps, or after `shortest` once motion has
 * been below `level` for `quiet` steps. The next can start after `quiet` more. */
enum { EDGERES_FRESH, EDGERES_ARMED, EDGERES_MOVING, EDGERES_SETTLING };
enum { EDGERES_INSIDE = 1, EDGERES_FIRST = 2, EDGERES_LAST = 4 }; /* places in a gesture */

EDGERES_OUTLINE int edgeres_is_moving(const edgeres_descriptor_t *model,
    edgeres_listener_t *listener, const int16_t *inputs)
{
    const int32_t half = (INT32_C(1) << model->baseline_bits) >> 1;
    int32_t motion = 0;
    for (int n = 0; n < model->inputs; ++n) {
        const int base = (listener->phase == EDGERES_FRESH) ? inputs[n] : listener->baseline[n];
        const int32_t gap = (int32_t)inputs[n] - base;
        listener->baseline[n] = (int16_t)(base + ((gap + half) >> model->baseline_bits));
        motion += (int32_t)edgeres_distance(inputs[n], base);
    }
    return motion >= model->level;
}

EDGERES_COMPACT int edgeres_find_place(const edgeres_descriptor_t *model,
    edgeres_listener_t *listener, int moving)
{
    int place = 0;
    if (moving != 0) {
        listener->calm = 0u;
    } else if (listener->calm != model->quiet) {
        ++listener->calm;
    } else {
        /* it has rested long enough */
    }
    const int rested = listener->calm == model->quiet;
    if ((listener->phase <= EDGERES_ARMED) && (moving != 0)) {
        listener->phase = EDGERES_MOVING;
        listener->age = 0u;
        place = EDGERES_FIRST;
    }
    if (listener->phase == EDGERES_MOVING) {
        place |= EDGERES_INSIDE;
        ++listener->age;
        if ((listener->age >= model->longest) ||
            ((listener->age >= model->shortest) && (rested != 0))) {
            listener->phase = EDGERES_SETTLING;
            listener->calm = 0u;
            place |= EDGERES_LAST;
        }
    } else if ((rested != 0) || (listener->phase == EDGERES_FRESH)) {
        listener->phase = EDGERES_ARMED;
    } else {
        /* it is still settling */
    }
    return place;
}

EDGERES_FOLDED int edgeres_listen_triggered(edgeres_state_t *state, const edgeres_input_t *input)
{
    const edgeres_descriptor_t *const model = edgeres_describe(state);
    int16_t inputs[EDGERES_INPUTS];
    edgeres_normalise(state, input, inputs);
    const int moving = edgeres_is_moving(model, &state->listener, inputs);
    const int place = edgeres_find_place(model, &state->listener, moving);
    if ((place & EDGERES_FIRST) != 0) {
        edgeres_clear(state, 0);
    }
    if (place != 0) {
        edgeres_step(state, input);
    }
    return ((place & EDGERES_LAST) != 0) ? edgeres_decide(state, model->margin) : EDGERES_NO_EVENT;
}

#endif
#if EDGERES_WITH_DEBOUNCE
/* A decision fires after `debounce` wins in a row, unless it fired last. */
EDGERES_COMPACT int edgeres_debounce(const edgeres_descriptor_t *model,
    edgeres_listener_t *listener, int decision)
{
    const int16_t code = (int16_t)(decision - EDGERES_NO_EVENT); /* so that a reset leaves none */
    int event = EDGERES_NO_EVENT;
    listener->waited = 0u;
    if (code != listener->pending) {
        listener->held = 0u;
    }
    if (listener->held < model->debounce) {
        ++listener->held;
    }
    listener->pending = code;
    if ((listener->held >= model->debounce) && (code != listener->current)) {
        listener->current = code;
        event = decision;
    }
    return event;
}

/* The scores are checked every `stride` steps. */
EDGERES_FOLDED int edgeres_listen_always(edgeres_state_t *state, const edgeres_input_t *input)
{
    const edgeres_descriptor_t *const model = edgeres_describe(state);
    int event = EDGERES_NO_EVENT;
    edgeres_step(state, input);
    ++state->listener.waited;
    if (state->listener.waited >= model->stride) {
        event = edgeres_debounce(model, &state->listener, edgeres_decide(state, model->margin));
    }
    return event;
}

#endif
int edgeres_listen(edgeres_state_t *state, const edgeres_input_t *input)
{
#if EDGERES_WITH_TRIGGER && EDGERES_WITH_DEBOUNCE
    return (edgeres_describe(state)->stride == 0u) ? edgeres_listen_triggered(state, input)
                                                   : edgeres_listen_always(state, input);
#elif EDGERES_WITH_TRIGGER
    return edgeres_listen_triggered(state, input);
#else
    return edgeres_listen_always(state, input);
#endif
}

#endif
