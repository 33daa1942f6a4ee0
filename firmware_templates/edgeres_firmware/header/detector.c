//% set arrays = {"state": "units", "last": "units", "input": "inputs", "max": "peaks", "mean": "means", "change": "changes"}
/* ---- The score: a weighted distance from the features to the nearest prototype of normal ---- */

#define NAME_PROTOTYPES {{ readout.prototypes | length }}
#define NAME_LOWEST {{ readout.low[0] | number }}
#define NAME_HIGHEST {{ readout.high[0] | number }}

//% if fixed
/* They sum to at most 32767, so a distance fits int32. */
//% endif
static const name_value_t name_feature_weights[NAME_FEATURES] NAME_ROM = {
{{ readout.weights.T[0] | numbers }}
};

/* A row for each feature, with its value in each prototype. */
static const name_value_t name_prototypes[NAME_FEATURES][NAME_PROTOTYPES] NAME_ROM = {
//% for row in zip(*readout.prototypes)
    { {{- (row | numbers(5))[5:-1] -}} },
//% endfor
};
//% if plan.compresses
{# #}
static const name_value_t name_knees[NAME_UNITS] NAME_ROM = {
{{ program.knees | numbers }}
};

/* change / (change + knee), which tells small movements apart as well as large ones. */
NAME_INLINE name_fast_t name_compress(name_fast_t change, name_fast_t knee)
{
//% if fixed
    name_division_t division;
    name_prepare_division(&division, (unsigned)change + (unsigned)knee);
    return (int16_t)name_divide_rounded(&division, (int32_t)change * 32767);
//% else
    return change / (change + knee);
//% endif
}
//% endif
{# #}
/* Features are made one at a time, to keep the stack small. */
typedef struct {
    const name_state_t *state;
//% if plan.averages
    name_division_t steps;
//% endif
} name_features_t;

NAME_INLINE void name_open_features(name_features_t *features, const name_state_t *state)
{
    features->state = state;
//% if plan.averages
    name_prepare_division(&features->steps, state->count ? state->count : 1u);
//% endif
}

NAME_OUTLINE name_fast_t name_feature(name_features_t *features, int n)
{
    const name_state_t *const state = features->state;
//% for feature in features
//% set count = NAME ~ ("_INPUTS" if feature == "input" else "_UNITS")
//% set held = "state->%s[n]" % arrays.get(feature, "units")
//% set held = "%s_average(%s, &features->steps)" % (name, held) if feature in plan.averages else held
//% set held = "%s_square(%s)" % (name, held) if feature == "square" else held
//% set held = "%s_compress(%s,\n        %s_GET_VALUE(%s_knees[n]))" % (name, held, NAME, name) if feature == "change" and plan.compresses else held
//% if loop.last
    return {{ held }};
//% else
    if (n < {{ count }}) return {{ held }};
    n -= {{ count }};
//% endif
//% endfor
}

/* distance + weight * |a - b| */
NAME_INLINE name_sum_t name_add_gap(name_sum_t distance, name_fast_t weight, name_fast_t a,
    name_fast_t b)
{
//% if fixed
    return distance + (int32_t)((unsigned)weight * (uint32_t)name_distance(a, b));
//% else
    return distance + weight * (a < b ? b - a : a - b);
//% endif
}

/* One feature's part of the distance to each prototype. */
NAME_OUTLINE void name_add_gaps(name_sum_t *distances, const name_value_t *prototype,
    name_fast_t x, name_fast_t weight)
{
    for (int k = 0; k < NAME_PROTOTYPES; ++k) {
        distances[k] = name_add_gap(distances[k], weight, x, NAME_GET_VALUE(prototype[k]));
    }
}

void name_read(const name_state_t *state, name_output_t *output)
{
    name_sum_t distances[NAME_PROTOTYPES], least = NAME_HIGHEST;
    name_features_t features;
    name_open_features(&features, state);
    name_zero(distances, sizeof distances);
    for (int n = 0; n < NAME_FEATURES; ++n) {
        const name_fast_t x = name_feature(&features, n);
        name_add_gaps(distances, name_prototypes[n], x, NAME_GET_VALUE(name_feature_weights[n]));
    }
    for (int k = 0; k < NAME_PROTOTYPES; ++k) {
        if (distances[k] < least) least = distances[k];
    }
    *output = least < NAME_LOWEST ? NAME_LOWEST : least;
}

int name_alarm(const name_state_t *state)
{
    name_output_t score;
//% if warmup
    if (state->age < NAME_WARMUP) return 0;
//% endif
    name_read(state, &score);
    return score > NAME_THRESHOLD;
}
