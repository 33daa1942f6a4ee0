/* ---- The outputs ---- */
#ifndef EDGERES_READ_H
#define EDGERES_READ_H

#include "model.h"
#if EDGERES_WITH_READOUT
#include "readout.h"
#endif
#if EDGERES_WITH_DETECTOR
#include "detector.h"
#endif

void edgeres_read(const edgeres_state_t *state, edgeres_output_t *output)
{
#if EDGERES_WITH_READOUT && EDGERES_WITH_DETECTOR
    if (edgeres_describe(state)->prototype_count > 0) {
        *output = edgeres_score(state);
    } else {
        edgeres_read_out(state, output);
    }
#elif EDGERES_WITH_DETECTOR
    *output = edgeres_score(state);
#else
    edgeres_read_out(state, output);
#endif
}

#endif
