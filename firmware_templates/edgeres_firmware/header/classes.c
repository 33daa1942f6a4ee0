/* ---- Classes ---- */

static int name_best(const name_output_t *scores)
{
    int best = 0;
    for (int n = 1; n < NAME_OUTPUTS; ++n) {
        if (scores[n] > scores[best]) best = n;
    }
    return best;
}

int name_classify(const name_state_t *state)
{
    name_output_t scores[NAME_OUTPUTS];
    name_read(state, scores);
    return name_best(scores);
}

const char *name_label(int index)
{
    static const char *const labels[NAME_OUTPUTS] = NAME_LABELS;
    return index >= 0 && index < NAME_OUTPUTS ? labels[index] : "";
}
