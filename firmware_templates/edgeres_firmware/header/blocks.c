//% set tables = "tables" in plan.methods
//% set stored = shared.weights | length > 0
//% set indexed = shared.columns | length > 0
//% set biased = shared.biases | length > 0
//% set link_count = plan.blocks | map(attribute="links") | map("length") | max
/* ---- Blocks of units. Each unit sums its block's links, its bias and its ring neighbour ---- */

typedef struct {
    uint16_t first, width; /* the first value that it reads, and how many for each unit */
//% if indexed
    name_offset_t columns; /* where it starts in name_columns */
//% endif
//% if stored
    name_offset_t weights; /* where it starts in name_weights */
//% endif
//% if tables
    name_value_t scale; /* the size of weights whose signs come from pi */
    name_sum_t bias;    /* the size of such a bias */
//% endif
} name_link_t;

typedef struct {
    uint16_t first, units;
//% if tables
    name_offset_t signs; /* where it starts among the signs */
//% endif
//% if biased
    uint16_t biases; /* where it starts in name_biases */
//% endif
    name_value_t ring;
    name_sum_t leak;
    name_link_t links[{{ link_count }}];
} name_block_t;

static const name_block_t name_blocks[{{ plan.blocks | length }}] NAME_ROM = {
//% for block in plan.blocks
    { {{- block.first }}, {{ block.units }}, {{ block.signs ~ ", " if tables else "" }}{{ block.biases ~ ", " if biased else "" }}{{ block.ring | number }}, {{ block.leak | number }}, {
{%- for link in block.links -%}
{ {{- link.first }}, {{ link.width }}{{ ", " ~ link.columns if indexed else "" }}{{ ", " ~ link.weights if stored else "" }}{{ ", " ~ link.scale | number ~ ", " ~ link.bias | number if tables else "" -}} }{{ "" if loop.last else ", " }}
{%- endfor -%} }},
//% endfor
};
//% for array, type, comment in [("columns", "uint16_t", "Which values a link reads, counted from its first."), ("weights", value, "The weights of stored links, unit by unit."), ("biases", sum, "The stored bias of each unit."), ("signs", "uint8_t", "For each unit, the bytes that " ~ name ~ "_look_up takes.")] if shared[array] | length
{# #}
/* {{ comment }} */
static const {{ type }} name_{{ array }}[{{ shared[array] | length }}] NAME_ROM = {
{{ shared[array] | numbers }}
};
//% endfor
//% if tables
{# #}
/* Weights of one size need no products: four values have only 16 signed sums, so list those once
 * and let each unit pick one. Bit n of an entry's index is set if value n is added. The bias is the
 * last value of the last table, and `start` is added to the first table. */
NAME_OUTLINE void name_tabulate(name_sum_t *table, const name_value_t *source,
    const name_link_t *link, name_sum_t start)
{
    const uint16_t *column = name_columns + NAME_GET(name_offset_t, link->columns);
    const name_value_t scale = NAME_GET_VALUE(link->scale);
    int left = NAME_GET(uint16_t, link->width);
    source += NAME_GET(uint16_t, link->first);
#define NAME_TERM(n) ((name_sum_t)scale * source[NAME_GET(uint16_t, column[n])])
    for (;; left -= 4, column += 4, table += 16, start = 0) {
        name_sum_t a = 0, b = 0, c = 0, d;
        if (left >= 4) {
            d = NAME_TERM(3);
        } else {
            d = NAME_GET_SUM(link->bias);
            if (!left && !(d > 0 || d < 0)) return;
        }
        if (left >= 3) c = NAME_TERM(2);
        if (left >= 2) b = NAME_TERM(1);
        if (left >= 1) a = NAME_TERM(0);
        const name_sum_t both = a + b, apart = a - b;
//% for rest in ["- d - c", "- d + c", "+ d - c", "+ d + c"]
        {{ name ~ "_sum_t " if loop.first else "" }}rest = start {{ rest }};
        table[{{ 4 * loop.index0 }}] = rest - both, table[{{ 4 * loop.index0 + 1 }}] = rest + apart;
        table[{{ 4 * loop.index0 + 2 }}] = rest - apart, table[{{ 4 * loop.index0 + 3 }}] = rest + both;
//% endfor
        if (left < 4) return;
    }
}

/* A unit's entry in table `group`. Its byte holds the four signs as an offset into four tables. */
NAME_INLINE name_sum_t name_look_up(const name_sum_t *tables, const uint8_t *signs, int group)
{
    const uint8_t offset = {{ NAME ~ "_GET(uint8_t, signs[group])" if plan.baked else "signs[group]" }};
    return *(const name_sum_t *)(const void *)((const char *)(tables + group / 4 * 64) + offset);
}
//% endif
//% if "dense" in plan.methods
{# #}
NAME_INLINE name_sum_t name_add_dense(name_sum_t sum, const name_value_t *weight,
    const name_value_t *source, unsigned width)
{
//% if fixed
#ifdef NAME_DSP
    for (; width >= 2; width -= 2, weight += 2, source += 2) {
        sum = name_multiply_pairs(name_pair(weight), name_pair(source), sum);
    }
#endif
//% endif
    for (; width; --width, ++weight, ++source) sum += (name_sum_t)NAME_GET_VALUE(*weight) * *source;
    return sum;
}
//% endif
//% if "sparse" in plan.methods
{# #}
NAME_INLINE name_sum_t name_add_sparse(name_sum_t sum, const name_value_t *weight,
    const name_value_t *source, const uint16_t *column, unsigned width)
{
    for (; width; --width, ++weight, ++column) {
        sum += (name_sum_t)NAME_GET_VALUE(*weight) * source[NAME_GET(uint16_t, *column)];
    }
    return sum;
}
//% endif
//% set arrays = {"input": "inputs", "current": "state->units", "previous": "previous"}
//% for kernel in plan.kernels
//% set sources = kernel.routes | map(attribute="source") | list
{# #}
NAME_OUTLINE void name_update_{{ loop.index0 }}(name_state_t *state, const name_block_t *block
{{- ",\n    const " ~ name ~ "_value_t *inputs" if "input" in sources else "" }}
{{- ",\n    const " ~ name ~ "_value_t *previous" if "previous" in sources else "" }})
{
//% if kernel.groups
    name_sum_t tables[{{ kernel.groups }} * 16];
//% endif
//% for route in kernel.routes
//% set n = loop.index0
//% if route.method == "tables"
//% set before = kernel.routes[:n] | sum(attribute="groups")
    name_tabulate(tables{{ " + %d * 16" % before if before else "" }}, {{ arrays[route.source] }}, &block->links[{{ n }}], {{ 0 if before else NAME ~ "_HALF" }});
//% else
    const name_value_t *const source{{ n }} = {{ arrays[route.source] }} + NAME_GET(uint16_t, block->links[{{ n }}].first);
    const name_value_t *weights{{ n }} = name_weights + NAME_GET(name_offset_t, block->links[{{ n }}].weights);
    const unsigned width{{ n }} = NAME_GET(uint16_t, block->links[{{ n }}].width);
//% if route.method == "sparse"
    const uint16_t *columns{{ n }} = name_columns + NAME_GET(name_offset_t, block->links[{{ n }}].columns);
//% endif
//% endif
//% endfor
//% if kernel.groups
    const uint8_t *signs = {{ name ~ "_signs" if plan.baked else "state->signs" }} + NAME_GET(name_offset_t, block->signs);
//% endif
//% if kernel.stored_bias
    const name_sum_t *bias = name_biases + NAME_GET(uint16_t, block->biases);
//% endif
//% if "change" in features
    name_sum_t *change = state->changes + NAME_GET(uint16_t, block->first);
//% if not fixed
    const float share = 1.0f / (float)state->count;
//% endif
//% endif
    const name_value_t ring = NAME_GET_VALUE(block->ring);
    const name_sum_t leak = NAME_GET_SUM(block->leak);
    name_value_t *unit = state->units + NAME_GET(uint16_t, block->first);
    name_value_t *const end = unit + NAME_GET(uint16_t, block->units);
    name_value_t old = end[-1];
    do {
        name_sum_t sum = (name_sum_t)ring * old{{ "" if kernel.groups else " + " ~ NAME ~ "_HALF" }};
//% for group in range(kernel.groups)
        sum += name_look_up(tables, signs, {{ group }});
//% endfor
//% if kernel.groups
        signs += {{ kernel.groups }};
//% endif
//% for route in kernel.routes
//% set n = loop.index0
//% if route.method == "dense"
        sum = name_add_dense(sum, weights{{ n }}, source{{ n }}, width{{ n }});
        weights{{ n }} += width{{ n }};
//% elif route.method == "sparse"
        sum = name_add_sparse(sum, weights{{ n }}, source{{ n }}, columns{{ n }}, width{{ n }});
        weights{{ n }} += width{{ n }}, columns{{ n }} += width{{ n }};
//% endif
//% endfor
//% if kernel.stored_bias
        sum += NAME_GET_SUM(*bias);
        ++bias;
//% endif
        old = *unit;
        const name_sum_t movement = name_movement(sum, old, leak);
        *unit = (name_value_t)(old + movement);
//% if "change" in features and fixed
        *change++ += movement < 0 ? -movement : movement;
//% elif "change" in features
        *change += ((movement < 0 ? -movement : movement) - *change) * share;
        ++change;
//% endif
    } while (++unit != end);
}
//% endfor
