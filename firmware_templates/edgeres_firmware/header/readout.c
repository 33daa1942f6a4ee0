//% set arrays = {"state": "units", "last": "units", "input": "inputs", "max": "peaks", "mean": "means", "change": "changes"}
/* ---- The readout ---- */

/* A row for each output. Zeros pad each kind of feature to a multiple of four. */
static const name_value_t name_readout[NAME_OUTPUTS][{{ readout_weights.shape[1] }}] NAME_ALIGNED NAME_ROM = {
//% for row in readout_weights
    {
{{ row | numbers(8) }}
    },
//% endfor
};

typedef struct {
    name_output_t bias, low, high;
} name_range_t;

static const name_range_t name_outputs[NAME_OUTPUTS] NAME_ROM = {
//% for row in zip(readout.bias, readout.low, readout.high)
    { {{- row | map("number") | join(", ") -}} },
//% endfor
};

/* Adds `count` features, whose weights start at `column`, to the total of each output. */
NAME_OUTLINE void name_project(name_total_t *totals, const name_value_t *features, int column,
    int count)
{
    for (int n = 0; n < NAME_OUTPUTS; ++n) {
        name_dot(totals + n, name_readout[n] + column, features, count);
    }
}
//% if "square" in features or plan.averages
{# #}
/* The same for features that must be computed: a few at a time, to keep the stack small. */
//% if plan.averages
NAME_OUTLINE void name_project_averages(name_total_t *totals, const int32_t *sums, int column,
    unsigned steps)
//% else
NAME_OUTLINE void name_project_squares(name_total_t *totals, const name_value_t *units, int column)
//% endif
{
    name_value_t made[{{ plan.chunk }}] NAME_ALIGNED;
//% for index in range(network.units, plan.chunk) if fixed
    made[{{ index }}] = 0;
//% endfor
//% if plan.averages
    name_division_t division;
    name_prepare_division(&division, steps ? steps : 1);
//% endif
    for (int left = NAME_UNITS; left > 0; left -= {{ plan.chunk }}, column += {{ plan.chunk }}) {
        NAME_KEEP(left); /* one copy of the loop */
        const int count = left < {{ plan.chunk }} ? left : {{ plan.chunk }};
//% if plan.averages
        for (int n = 0; n != count; ++n) made[n] = name_average(*sums++, &division);
//% else
        for (int n = 0; n != count; ++n) made[n] = name_square(*units++);
//% endif
        name_project(totals, made, column, {{ "(count + 3) & ~3" if fixed else "count" }});
    }
}
//% endif
{# #}
/* Limits an output to the range that training gave it. */
NAME_COMPACT name_output_t name_finish(const name_total_t *total, const name_range_t *range)
{
    name_output_t x = {{ name ~ "_rounded(total) + " ~ NAME ~ "_GET_SUM(range->bias)" if fixed else "*total" }};
    const name_output_t low = NAME_GET_SUM(range->low);
    if (x < low) x = low;
    const name_output_t high = NAME_GET_SUM(range->high);
    return x > high ? high : x;
}

void name_read(const name_state_t *state, name_output_t *output)
{
    name_total_t totals[NAME_OUTPUTS];
//% if fixed
    for (name_total_t *total = totals; total != totals + NAME_OUTPUTS; ++total) {
        NAME_KEEP(total); /* one copy of the loop */
        name_start(total);
    }
//% else
    for (int n = 0; n < NAME_OUTPUTS; ++n) totals[n] = NAME_GET_FLOAT(name_outputs[n].bias);
//% endif
//% for feature in features
//% set count = network.channels if feature == "input" else network.units
//% if feature == "square"
    name_project_squares(totals, state->units, {{ feature_columns[feature] }});
//% elif feature in plan.averages
    name_project_averages(totals, state->{{ arrays[feature] }}, {{ feature_columns[feature] }}, state->count);
//% else
    name_project(totals, state->{{ arrays[feature] }}, {{ feature_columns[feature] }}, {{ count | padded if fixed else count }});
//% endif
//% endfor
    for (int n = 0; n < NAME_OUTPUTS; ++n) output[n] = name_finish(totals + n, name_outputs + n);
}
