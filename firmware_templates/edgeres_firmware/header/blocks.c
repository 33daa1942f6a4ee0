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
    uint16_t first, units; /* its place among the states */
//% if tables
    name_offset_t signs; /* where it starts among the signs */
//% endif
//% if biased
    uint16_t biases; /* where it starts in name_biases */
//% endif
    name_value_t ring; /* the weight from each unit to the next */
    {{ "uint16_t" if fixed else "float" }} leak;
    name_link_t links[{{ link_count }}];
} name_block_t;

//% if fixed
/* Weights have NAME_SHIFT fraction bits, a leak has 15, and a bias has as many as a sum. */
//% endif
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
