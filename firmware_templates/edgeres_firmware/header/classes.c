/* ---- Classes ---- */

//% if events
/* The first class with the best score, unless that leads the next by less than `margin`. */
NAME_OUTLINE int name_decide(const name_state_t *state, uint32_t margin)
{
    name_output_t scores[NAME_OUTPUTS], top = INT32_MIN, second = INT32_MIN;
    int best = 0;
    name_read(state, scores);
    for (int n = 0; n < NAME_OUTPUTS; ++n) {
        if (scores[n] > top) second = top, top = scores[n], best = n;
        else if (scores[n] > second) second = scores[n];
    }
    return (uint32_t)top - (uint32_t)second < margin ? NAME_UNKNOWN : best;
}

int name_classify(const name_state_t *state)
{
    return name_decide(state, 0);
}
//% else
int name_classify(const name_state_t *state)
{
    name_output_t scores[NAME_OUTPUTS];
    int best = 0;
    name_read(state, scores);
    for (int n = 1; n < NAME_OUTPUTS; ++n) {
        if (scores[n] > scores[best]) best = n;
    }
    return best;
}
//% endif
{# #}
const char *name_label(int index)
{
    static const char *const labels[NAME_OUTPUTS] = NAME_LABELS;
    return index >= 0 && index < NAME_OUTPUTS ? labels[index] : "";
}
