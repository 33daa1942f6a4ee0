//% set tables = "tables" in plan.methods
//% set scaled = tables or plan.networks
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
//% if scaled
    name_value_t scale; /* the size of weights whose signs come from pi */
//% endif
//% if plan.signed_bias
    name_sum_t bias; /* the size of a bias whose signs come from pi */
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
    {{ "uint16_t" if fixed else "float" }} leak;
    name_link_t links[{{ link_count }}];
} name_block_t;

static const name_block_t name_blocks[{{ plan.blocks | length }}] NAME_ROM = {
//% for block in plan.blocks
    { {{- block.first }}, {{ block.units }}, {{ block.signs ~ ", " if tables else "" }}{{ block.biases ~ ", " if biased else "" }}{{ block.ring | number }}, {{ block.leak | number }}, {
{%- for link in block.links -%}
{ {{- link.first }}, {{ link.width }}{{ ", " ~ link.columns if indexed else "" }}{{ ", " ~ link.weights if stored else "" }}{{ ", " ~ link.scale | number if scaled else "" }}{{ ", " ~ link.bias | number if plan.signed_bias else "" -}} }{{ "" if loop.last else ", " }}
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
typedef {{ "uint32_t" if fixed else "float" }} name_entry_t;{{ " /* unsigned, since twice a term may not fit int32 */" if fixed else "" }}

/* Weights of one size need no products: four values have only 16 signed sums, so list those once
 * and let each unit pick one. Bit n of an entry's index is set if value n is added. The bias is the
 * last value of the last table, and `start` is added to the first table. */
NAME_OUTLINE void name_tabulate(name_entry_t *table, const name_entry_t *end,
    const name_value_t *source, const name_link_t *link, name_entry_t start)
{
    const name_value_t scale = NAME_GET_VALUE(link->scale);
    int left = NAME_GET(uint16_t, link->width);
    source += NAME_GET(uint16_t, link->first);
//% if plan.scattered
    const uint16_t *column = name_columns + NAME_GET(name_offset_t, link->columns);
//% endif
    do {
        name_value_t copy[4];
        const name_value_t *x = source;
        name_sum_t bias = 0;
//% if plan.scattered
        for (int n = 0; n < name_bound(4); ++n) copy[n] = n < left ? x[NAME_GET(uint16_t, column[n])] : 0;
        x = copy;
        column += left < 4 ? 0 : 4;
//% if plan.signed_bias
        if (left < 4) bias = NAME_GET_SUM(link->bias);
//% endif
//% else
        if (left < 4) {
            for (int n = 0; n < name_bound(4); ++n) copy[n] = n < left ? x[n] : 0;
            x = copy;
//% if plan.signed_bias
            bias = NAME_GET_SUM(link->bias);
//% endif
        } else {
            source += 4;
        }
//% endif
        name_entry_t twice[4];
        NAME_UNROLL(4) for (int n = 0; n < NAME_FOUR; ++n) {
            const name_entry_t term = (name_entry_t)name_multiply_add(n == 3 ? bias : 0, scale, x[n]);
            start -= term;
            twice[n] = term + term;
        }
        NAME_UNROLL(4) for (int n = 0; n < NAME_FOUR; ++n, ++table) {
            name_entry_t entry = start;
            if (n & 1) entry += twice[0];
            if (n & 2) entry += twice[1];
            table[0] = entry;
            table[4] = entry + twice[2];
            table[8] = entry += twice[3];
            table[12] = entry + twice[2];
        }
        start = 0, table += 12, left -= 4;
    } while (table != end);
}

/* A unit's entry in table `group`. Its byte holds the four signs as an offset into four tables. */
NAME_INLINE name_sum_t name_look_up(const name_entry_t *tables, const uint8_t *signs, int group)
{
    const uint8_t offset = {{ NAME ~ "_GET(uint8_t, signs[group])" if plan.baked else "signs[group]" }};
    const char *four = (const char *)(tables + group / 4 * 64);
#ifndef __AVR__
    NAME_KEEP(four);
#endif
    return *(const name_sum_t *)(const void *)(four + offset);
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
        sum = name_multiply_add_pairs(sum, name_pair(weight), name_pair(source));
    }
#endif
//% endif
    for (; width; --width, ++weight, ++source) {
        sum = name_multiply_add(sum, NAME_GET_VALUE(*weight), *source);
    }
    return sum;
}
//% endif
//% if "sparse" in plan.methods
{# #}
NAME_INLINE name_sum_t name_add_sparse(name_sum_t sum, const name_value_t *weight,
    const name_value_t *source, const uint16_t *column, unsigned width)
{
    for (; width; --width, ++weight, ++column) {
        sum = name_multiply_add(sum, NAME_GET_VALUE(*weight), source[NAME_GET(uint16_t, *column)]);
    }
    return sum;
}
//% endif
//% for network in plan.networks
//% set sums = adders(*network)
{# #}
/* The signed sums of {{ network[1] | length }} values for {{ network[0] }} units, in {{ sums.additions }} additions. */
NAME_OUTLINE void name_add_up_{{ loop.index0 }}(name_sum_t *sums, const name_value_t *x, name_sum_t scale, name_sum_t start)
{
//% for step, expression in sums.steps
    const name_sum_t {{ step }} = {{ expression }};
//% endfor
//% for row in sums.rows
    sums[{{ loop.index0 }}] = start + scale * ({{ row }});
//% endfor
}
//% endfor
//% set arrays = {"input": "inputs", "current": "state->units", "previous": "previous"}
//% for kernel in plan.kernels
//% set sources = kernel.routes | map(attribute="source") | list
{# #}
NAME_OUTLINE void name_update_{{ loop.index0 }}(name_state_t *state, const name_block_t *block
{{- ",\n    const " ~ name ~ "_value_t *inputs" if "input" in sources else "" }}
{{- ",\n    const " ~ name ~ "_value_t *previous" if "previous" in sources else "" }})
{
//% if kernel.groups
    name_entry_t tables[{{ kernel.groups }} * 16];
//% endif
//% for route in kernel.routes
//% set n = loop.index0
//% if route.method == "tables"
//% set before = kernel.routes[:n] | sum(attribute="groups")
    name_tabulate(tables{{ " + %d * 16" % before if before else "" }}, tables + {{ before + route.groups }} * 16, {{ arrays[route.source] }}, &block->links[{{ n }}], {{ NAME ~ "_HALF" if n == kernel.opener else 0 }});
//% elif route.method == "adders"
    name_sum_t sums{{ n }}[{{ plan.networks[route.network][0] }}];
    name_add_up_{{ route.network }}(sums{{ n }}, {{ arrays[route.source] }} + NAME_GET(uint16_t, block->links[{{ n }}].first),
        NAME_GET_VALUE(block->links[{{ n }}].scale), {{ NAME ~ "_HALF" if n == kernel.opener else 0 }});
    const name_sum_t *added{{ n }} = sums{{ n }};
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
//% if fixed
    name_fast_t ring = NAME_GET_VALUE(block->ring);
    int32_t leak = NAME_GET(uint16_t, block->leak);
#ifndef NAME_THUMB1
    NAME_KEEP(ring);
    NAME_KEEP(leak);
#endif
//% else
    const float ring = NAME_GET_FLOAT(block->ring), leak = NAME_GET_FLOAT(block->leak);
//% endif
    name_value_t *unit = state->units + NAME_GET(uint16_t, block->first);
    name_value_t *const end = unit + NAME_GET(uint16_t, block->units);
    name_fast_t old = end[-1];
//% if plan.unrolled
    NAME_UNROLL(2)
//% endif
    do {
        name_sum_t sum = name_multiply_add({{ name ~ "_look_up(tables, signs, 0)" if kernel.groups else NAME ~ "_HALF" if kernel.opener is none else "*added%d++" % kernel.opener }}, ring, old);
//% for group in range(1, kernel.groups)
        sum += name_look_up(tables, signs, {{ group }});
//% endfor
//% if kernel.groups
        signs += {{ kernel.groups }};
//% endif
//% for route in kernel.routes
//% set n = loop.index0
//% if route.method == "adders" and n != kernel.opener
        sum += *added{{ n }}++;
//% elif route.method == "dense"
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
        const name_sum_t target = name_tanh(sum);
        old = *unit;
        const name_value_t now = (name_value_t)name_blend(old, target, leak);
        *unit = now;
//% if "change" in features and fixed
        *change++ += now < old ? (uint16_t)((uint16_t)old - (uint16_t)now) : (uint16_t)((uint16_t)now - (uint16_t)old);
//% elif "change" in features
        *change += ((now < old ? old - now : now - old) - *change) * share;
        ++change;
//% endif
    } while (++unit != end);
}
//% endfor
