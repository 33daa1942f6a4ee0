/* ---- Learning what is normal ----
 *
 * Each slot's point is the mean of the `counts` points that it took in. Counts stop at 32767, where
 * a point all but stands still; the trained ones start there. A slot's slack is taken off every
 * distance to it. The slots in use come first. */

#define NAME_TAG UINT32_C({{ tag }}) /* tells this detector's bytes from another's */
#define NAME_NEAR (NAME_THRESHOLD - (NAME_THRESHOLD >> 2))

void name_normal_clear(name_normal_t *normal)
{
    name_zero(normal, sizeof *normal);
    normal->tag = NAME_TAG;
}

void name_normal_init(name_normal_t *normal)
{
    name_normal_clear(normal);
    for (int slot = 0; slot < NAME_PROTOTYPES; ++slot) {
        normal->counts[slot] = INT16_MAX;
        for (int n = 0; n < NAME_FEATURES; ++n) {
            normal->points[slot][n] = NAME_GET_VALUE(name_prototypes[n][slot]);
        }
    }
}

NAME_OUTLINE int name_slots_used(const name_normal_t *normal)
{
    int used = 0;
    while (used < NAME_SLOTS && normal->counts[used] > 0) ++used;
    return used;
}

int name_normal_valid(const name_normal_t *normal)
{
    const int used = name_slots_used(normal);
    for (int slot = 0; slot < NAME_SLOTS; ++slot) {
        if (normal->slack[slot] < 0 || (slot >= used && normal->counts[slot])) return 0;
    }
    return normal->tag == NAME_TAG;
}

/* The least distance to a slot, less its slack, or INT32_MAX if none is in use. */
NAME_OUTLINE int32_t name_find_nearest(name_features_t *features, const name_normal_t *normal,
    int *nearest)
{
    const int used = name_slots_used(normal);
    int32_t distances[NAME_SLOTS], least = INT32_MAX;
    for (int slot = 0; slot < used; ++slot) distances[slot] = -normal->slack[slot];
    for (int n = 0; n < NAME_FEATURES; ++n) {
        const name_fast_t x = name_feature(features, n);
        const name_fast_t weight = NAME_GET_VALUE(name_feature_weights[n]);
        for (int slot = 0; slot < used; ++slot) {
            distances[slot] = name_add_gap(distances[slot], weight, x, normal->points[slot][n]);
        }
    }
    *nearest = 0;
    for (int slot = 0; slot < used; ++slot) {
        if (distances[slot] < least) least = distances[slot], *nearest = slot;
    }
    return least;
}

name_output_t name_normal_score(const name_state_t *state, const name_normal_t *normal)
{
    name_features_t features;
    int nearest;
    name_open_features(&features, state);
    const int32_t excess = name_find_nearest(&features, normal, &nearest);
    return excess < 0 ? 0 : excess > NAME_HIGHEST ? NAME_HIGHEST : excess;
}

int name_normal_alarm(const name_state_t *state, const name_normal_t *normal)
{
    return {{ "state->age >= %s_WARMUP && " % NAME if warmup else "" }}name_normal_score(state, normal) > NAME_THRESHOLD;
}

/* The distance between the closest two slots, when all are in use. Of equal pairs, the first. */
NAME_OUTLINE int32_t name_find_pair(const name_normal_t *normal, int *first, int *second)
{
    int32_t least = INT32_MAX;
    *first = 0, *second = 1;
    for (int a = 0; a < NAME_SLOTS; ++a) {
        for (int b = a + 1; b < NAME_SLOTS; ++b) {
            int32_t distance = 0;
            for (int n = 0; n < NAME_FEATURES && distance < least; ++n) {
                distance = name_add_gap(distance, NAME_GET_VALUE(name_feature_weights[n]),
                    normal->points[a][n], normal->points[b][n]);
            }
            if (distance < least) least = distance, *first = a, *second = b;
        }
    }
    return least;
}

/* Takes into `slot` the `count` points whose mean is `point`, or if that is NULL, the features. */
NAME_OUTLINE void name_merge(name_normal_t *normal, int slot, name_features_t *features,
    const int16_t *point, int count)
{
    const unsigned total = (unsigned)normal->counts[slot] + (unsigned)count;
    int16_t *const mean = normal->points[slot];
    name_division_t division;
    name_prepare_division(&division, total);
    for (int n = 0; n < NAME_FEATURES; ++n) {
        const int32_t gap = (int32_t)(point ? point[n] : name_feature(features, n)) - mean[n];
        mean[n] = (int16_t)((uint16_t)mean[n] + name_divide_rounded(&division, gap * count));
    }
    normal->counts[slot] = (int16_t)(total < INT16_MAX ? total : INT16_MAX);
}

/* A point that is near joins the nearest slot, and any other starts a new one. With none free, the
 * closest two merge to make room. If the point is closer than they are, it joins the nearest all
 * the same, whose slack then grows by a quarter of what was lacking. */
void name_learn(const name_state_t *state, name_normal_t *normal)
{
    name_features_t features;
    int slot;
//% if warmup
    if (state->age < NAME_WARMUP) return;
//% endif
    name_open_features(&features, state);
    const int32_t excess = name_find_nearest(&features, normal, &slot);
    if (excess > NAME_NEAR) {
        int kept = 0, spare = name_slots_used(normal);
        const int full = spare == NAME_SLOTS;
        if (full && excess <= name_find_pair(normal, &kept, &spare)) {
            normal->slack[slot] += (excess - NAME_NEAR) >> 2;
        } else {
            if (full) {
                name_merge(normal, kept, &features, normal->points[spare], normal->counts[spare]);
                if (normal->slack[kept] < normal->slack[spare]) {
                    normal->slack[kept] = normal->slack[spare];
                }
            }
            slot = spare;
            normal->slack[slot] = normal->counts[slot] = 0;
        }
    }
    name_merge(normal, slot, &features, NULL, 1);
}
