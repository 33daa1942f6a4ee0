/* ---- Classes ---- */
#ifndef EDGERES_CLASSES_H
#define EDGERES_CLASSES_H

#include "read.h"

#if EDGERES_WITH_EVENTS
/* The first class with the best score, unless that leads the next by less than `margin`. */
EDGERES_OUTLINE int edgeres_decide(const edgeres_state_t *state, uint32_t margin)
{
    int32_t scores[EDGERES_OUTPUTS];
    int32_t top = INT32_MIN;
    int32_t second = INT32_MIN;
    int best = 0;
    edgeres_read(state, scores);
    for (int n = 0; n < edgeres_describe(state)->outputs; ++n) {
        if (scores[n] > top) {
            second = top;
            top = scores[n];
            best = n;
        } else if (scores[n] > second) {
            second = scores[n];
        } else {
            /* neither of the best two */
        }
    }
    return (((uint32_t)top - (uint32_t)second) < margin) ? EDGERES_UNKNOWN : best;
}

int edgeres_classify(const edgeres_state_t *state)
{
    return edgeres_decide(state, 0u);
}
#else
int edgeres_classify(const edgeres_state_t *state)
{
    edgeres_output_t scores[EDGERES_OUTPUTS];
    int best = 0;
    edgeres_read(state, scores);
    for (int n = 1; n < edgeres_describe(state)->outputs; ++n) {
        if (scores[n] > scores[best]) {
            best = n;
        }
    }
    return best;
}
#endif

#endif
