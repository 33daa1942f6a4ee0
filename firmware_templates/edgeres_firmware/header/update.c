/* ---- One step of a block. Blocks that differ only in their numbers share a function ---- */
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
    name_tabulate(tables{{ " + %d * 16" % before if before else "" }}, {{ arrays[route.source] }}, &block->links[{{ n }}], {{ NAME ~ "_HALF" if n == kernel.opener else 0 }});
//% elif route.method == "adders"
    name_entry_t sums{{ n }}[{{ plan.networks[route.network][0] }}];
    name_add_up_{{ route.network }}(sums{{ n }}, {{ arrays[route.source] }} + NAME_GET(uint16_t, block->links[{{ n }}].first),
        NAME_GET_VALUE(block->links[{{ n }}].scale), {{ NAME ~ "_HALF" if n == kernel.opener else 0 }});
    const name_sum_t *added{{ n }} = (const name_sum_t *)sums{{ n }};
//% else
    const name_value_t *const source{{ n }} = {{ arrays[route.source] }} + NAME_GET(uint16_t, block->links[{{ n }}].first);
    const name_value_t *weights{{ n }} = name_weights + NAME_GET(name_offset_t, block->links[{{ n }}].weights);
    unsigned width{{ n }} = NAME_GET(uint16_t, block->links[{{ n }}].width);
    NAME_KEEP(width{{ n }}); /* one loop for any width */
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
    name_leak_t leak = NAME_GET(uint16_t, block->leak);
#ifdef NAME_DSP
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
#if defined(NAME_THUMB1) && __GNUC__ >= 8
#pragma GCC unroll 2
#endif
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
        old = name_activate(sum, unit, leak);
//% if "change" in features and fixed
        *change++ += (int32_t)name_distance(*unit, old);
//% elif "change" in features
        *change += ((*unit < old ? old - *unit : *unit - old) - *change) * share;
        ++change;
//% endif
    } while (++unit != end);
}
//% endfor
