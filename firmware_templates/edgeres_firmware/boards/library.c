/* A model's header as a shared library, with calls that take whole chunks of float64 samples. */
#include <float.h>
#include <stddef.h>

#include "api.h"

#define INPUTS API_CONSTANT(INPUTS)
#define OUTPUTS API_CONSTANT(OUTPUTS)

size_t edgeres_host_state_size(void) { return sizeof(API(state_t)); }
void edgeres_host_start(API(state_t) *state) { API(init)(state); }
void edgeres_host_restart(API(state_t) *state) { API(reset)(state); }

/* Writes the raw outputs after each sample. Returns 0, and does nothing, unless all are finite. */
int edgeres_host_run(API(state_t) *state, const double *samples, size_t rows, double *outputs)
{
    float sample[INPUTS];
    API(input_t) input[INPUTS];
    API(output_t) output[OUTPUTS];
    size_t index;
    for (index = 0; index < rows * INPUTS; index++) {
        if (!(samples[index] >= -DBL_MAX && samples[index] <= DBL_MAX)) return 0;
    }
    while (rows--) {
        for (index = 0; index < INPUTS; index++) sample[index] = (float)*samples++;
        API(encode)(sample, input);
        API(step)(state, input);
        API(read)(state, output);
        for (index = 0; index < OUTPUTS; index++) *outputs++ = output[index];
    }
    return 1;
}
