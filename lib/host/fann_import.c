/* Converts a FANN file to a net. FANN gives each neuron its own activation and steepness, so each
 * of its layers becomes one layer for each group of equal neurons.
 *
 * A neuron's value is gain * activity + offset, which is folded into the weights that read it. If
 * the output neurons form several groups, or have a gain or offset, a frozen linear layer follows.
 *
 * FANN clips z = steepness * sum to 150 / steepness. Where that can change a value, linear and ReLU
 * neurons become ramps, and any other gets a ramp layer before it, joined by frozen weights. */
#include "fann_file.h"

#include "../base/bytes.h"
#include "../base/scalar.h"

#if __STDC_HOSTED__
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum { FANN_BIAS_LAYER = NN_MAX_LAYERS, FANN_FILE_BYTES = 1 << 30, FANN_SUM_BOUND = 150 };

#define FANN_MIN_CLIPPED_STEEPNESS 1e-15f /* below it, the ramp's steepness would underflow */

/* A FANN activation is gain * f(scale * z) + offset. */
typedef struct fann_function {
    nn_activation activation;
    float scale, gain, offset;
    float saturation; /* the |z| from which it is constant within float precision */
} fann_function;

/* Indexed by libfann's enum fann_activationfunc_enum. */
static const fann_function fann_functions[] = {
    {NN_LINEAR, 1, 1, 0, FLT_MAX},           /* FANN_LINEAR */
    {NN_STEP, 1, 1, 0, 0},                   /* FANN_THRESHOLD */
    {NN_SIGN, 1, 1, 0, 0},                   /* FANN_THRESHOLD_SYMMETRIC */
    {NN_SIGMOID, 2, 1, 0, 8},                /* FANN_SIGMOID */
    {NN_STEPWISE, 1, 1, 0, 2.7f},            /* FANN_SIGMOID_STEPWISE */
    {NN_TANH, 1, 1, 0, 8},                   /* FANN_SIGMOID_SYMMETRIC */
    {NN_STEPWISE_SYMMETRIC, 1, 1, 0, 2.7f},  /* FANN_SIGMOID_SYMMETRIC_STEPWISE */
    {NN_GAUSSIAN, 1, 1, 0, 4.2f},            /* FANN_GAUSSIAN */
    {NN_GAUSSIAN_SYMMETRIC, 1, 1, 0, 4.2f},  /* FANN_GAUSSIAN_SYMMETRIC */
    {NN_TANH, 1, 0, 0, 0},                   /* FANN_GAUSSIAN_STEPWISE, always 0 in libfann */
    {NN_ELLIOT, 1, 1, 0, FLT_MAX},           /* FANN_ELLIOT */
    {NN_ELLIOT_SYMMETRIC, 1, 1, 0, FLT_MAX}, /* FANN_ELLIOT_SYMMETRIC */
    {NN_RAMP, 1, 1, 0, 1},                   /* FANN_LINEAR_PIECE */
    {NN_RAMP_SYMMETRIC, 1, 1, 0, 1},         /* FANN_LINEAR_PIECE_SYMMETRIC */
    {NN_SINE, 1, 1, 0, FLT_MAX},             /* FANN_SIN_SYMMETRIC */
    {NN_COSINE, 1, 1, 0, FLT_MAX},           /* FANN_COS_SYMMETRIC */
    {NN_SINE, 1, 0.5f, 0.5f, FLT_MAX},       /* FANN_SIN */
    {NN_COSINE, 1, 0.5f, 0.5f, FLT_MAX},     /* FANN_COS */
    {NN_RELU, 1, 1, 0, FLT_MAX},             /* FANN_LINEAR_PIECE_RECT */
    {NN_LEAKY_RELU, 1, 1, 0, FLT_MAX},       /* FANN_LINEAR_PIECE_RECT_LEAKY; both use 0.01 */
};

/* The unit that computes a neuron of the file. */
typedef struct fann_unit {
    uint32_t sum_layer; /* receives the neuron's connections: `layer`, or the ramp before it */
    uint32_t layer, index;
    float gain, offset;
    float max_magnitude; /* a bound on the neuron's value */
} fann_unit;

/* Neurons with equal groups share their layers. */
typedef struct fann_group {
    nn_activation activation;
    float steepness;
    float ramp_steepness; /* of the ramp layer before the activation, or 0 if there is none */
} fann_group;

typedef struct fann_builder {
    const nni_fann_file *file;
    fann_unit *units;
    nn_layer layers[NN_MAX_LAYERS];
    fann_group groups[NN_MAX_LAYERS];        /* all zero for a ramp layer */
    uint32_t first_links[NN_MAX_LAYERS + 1]; /* links are in order of their target layers */
    uint32_t file_layers[NN_MAX_LAYERS];     /* each layer's layer in the file */
    uint32_t layer_count, first_output_layer;
    int gathers_outputs;
    nn_link links[NN_MAX_LINKS];
} fann_builder;

static nn_status fann_fail_too_large(const nni_fann_file *file)
{
    return nni_fail(file->error, NN_ERROR_LIMIT, 0, 0,
                    "%s: the net needs more than %u layers or %u links, which are nncore's limits",
                    file->path, NN_MAX_LAYERS, NN_MAX_LINKS);
}

static nn_status fann_check_neurons(const nni_fann_file *file)
{
    for (uint32_t i = 0; i < file->layer_starts[file->layer_count]; i++) {
        const nni_fann_neuron *neuron = &file->neurons[i];
        if (neuron->connections && neuron->activation >= NNI_COUNT(fann_functions))
            return nni_fail(file->error, NN_ERROR_UNSUPPORTED, 0, 0,
                            "%s: neuron %" PRIu32 " has the unknown activation %" PRIu32,
                            file->path, i, neuron->activation);
        if (neuron->connections && (nni_bits(neuron->steepness) >> 31 || neuron->steepness > 1e15f))
            return nni_fail(file->error, NN_ERROR_UNSUPPORTED, 0, 0,
                            "%s: neuron %" PRIu32 " has a steepness outside 0 to 1e15", file->path,
                            i);
    }
    return NN_OK;
}

/* libfann treats every neuron without connections as a bias, whose value is 1. */
static const fann_function *fann_get_function(const nni_fann_neuron *neuron)
{
    static const fann_function constant_one = {NN_TANH, 1, 0, 1, 0};
    return neuron->connections ? &fann_functions[neuron->activation] : &constant_one;
}

/* Returns the bound at which FANN clips z, or 0 if that cannot change the neuron's value. */
static float fann_get_clip_bound(const nni_fann_neuron *neuron)
{
    if (neuron->steepness < FANN_MIN_CLIPPED_STEEPNESS)
        return 0;
    const float bound = (float)FANN_SUM_BOUND / neuron->steepness;
    return bound < fann_get_function(neuron)->saturation ? bound : 0;
}

/* Sets max_magnitude for a layer of the file. Returns 1 if any neuron can reach its clip bound. */
static int fann_bound_layer(fann_builder *builder, uint32_t file_layer)
{
    const nni_fann_file *file = builder->file;
    int is_clipped = 0;
    for (uint32_t i = file->layer_starts[file_layer]; i < file->layer_starts[file_layer + 1]; i++) {
        const nni_fann_neuron *neuron = &file->neurons[i];
        const nni_fann_connection *connections = file->connections + neuron->first_connection;
        double max_z = 0;
        for (uint32_t k = 0; k < neuron->connections; k++)
            max_z += (double)neuron->steepness * (double)nni_abs(connections[k].weight) *
                     (double)builder->units[connections[k].from].max_magnitude;
        const float bound = fann_get_clip_bound(neuron);
        const double limit = (double)(bound > 0 ? bound : FLT_MAX);
        const nn_activation activation = fann_get_function(neuron)->activation;
        const int is_unbounded =
            activation == NN_LINEAR || activation == NN_RELU || activation == NN_LEAKY_RELU;
        is_clipped |= bound > 0 && max_z > limit;
        builder->units[i].max_magnitude = is_unbounded ? (float)(max_z > limit ? limit : max_z) : 1;
    }
    return is_clipped;
}

/* Also sets the gain and offset of `unit`. A steepness of zero is folded into the weights. */
static fann_group fann_get_group(const nni_fann_neuron *neuron, int is_clipped, fann_unit *unit)
{
    const fann_function *function = fann_get_function(neuron);
    const float bound = is_clipped ? fann_get_clip_bound(neuron) : 0;
    const float steepness =
        neuron->connections && neuron->steepness >= FLT_MIN ? neuron->steepness : 1;
    unit->gain = function->gain;
    unit->offset = function->offset;
    if (bound == 0)
        return (fann_group){function->activation, function->scale * steepness, 0};
    if (function->activation != NN_LINEAR && function->activation != NN_RELU)
        return (fann_group){function->activation, function->scale * bound, steepness / bound};
    unit->gain = bound;
    return (fann_group){function->activation == NN_RELU ? NN_RAMP : NN_RAMP_SYMMETRIC,
                        steepness / bound, 0};
}

/* Returns the group's layer among those from `first` on, which it appends if there is none.
 * Returns 0 if there would be too many layers. */
static uint32_t fann_find_or_add_layer(fann_builder *builder, const fann_group *group,
                                       uint32_t first, uint32_t file_layer)
{
    for (uint32_t layer = first; layer < builder->layer_count; layer++) {
        const fann_group *other = &builder->groups[layer];
        if (other->activation == group->activation && other->steepness == group->steepness &&
            other->ramp_steepness == group->ramp_steepness)
            return layer;
    }
    const uint32_t has_ramp = group->ramp_steepness > 0, layer = builder->layer_count + has_ramp;
    if (layer >= NN_MAX_LAYERS)
        return 0;
    if (has_ramp)
        builder->layers[layer - 1] =
            (nn_layer){.activation = NN_RAMP_SYMMETRIC, .steepness = group->ramp_steepness};
    builder->layers[layer] = (nn_layer){.activation = group->activation,
                                        .steepness = group->steepness,
                                        .flags = has_ramp ? NN_LAYER_NO_BIAS : 0};
    builder->groups[layer] = *group;
    builder->file_layers[layer - has_ramp] = builder->file_layers[layer] = file_layer;
    builder->layer_count = layer + 1;
    return layer;
}

static int fann_has_ramp(const fann_builder *builder, uint32_t layer)
{
    return builder->groups[layer].ramp_steepness > 0;
}

static void fann_assign_bias(fann_builder *builder, uint32_t file_layer)
{
    if (nni_fann_has_bias(builder->file, file_layer))
        builder->units[builder->file->layer_starts[file_layer + 1] - 1] =
            (fann_unit){FANN_BIAS_LAYER, FANN_BIAS_LAYER, 0, 1, 0, 1};
}

static void fann_assign_inputs(fann_builder *builder)
{
    for (uint32_t i = 0; i < builder->file->inputs; i++)
        builder->units[i] = (fann_unit){0, 0, i, 1, 0, FLT_MAX};
    fann_assign_bias(builder, 0);
    builder->layers[builder->layer_count++].units = builder->file->inputs;
}

/* Assigns a unit to each neuron of a layer of the file. The last call is for the outputs. */
static nn_status fann_assign_units(fann_builder *builder, uint32_t file_layer)
{
    const nni_fann_file *file = builder->file;
    const uint32_t first = builder->first_output_layer = builder->layer_count;
    const uint32_t start = file->layer_starts[file_layer];
    const int is_clipped = fann_bound_layer(builder, file_layer);
    builder->gathers_outputs = 0;
    for (uint32_t i = start; i < start + nni_fann_units(file, file_layer); i++) {
        fann_unit *unit = &builder->units[i];
        const fann_group group = fann_get_group(&file->neurons[i], is_clipped, unit);
        unit->layer = fann_find_or_add_layer(builder, &group, first, file_layer);
        if (!unit->layer)
            return fann_fail_too_large(file);
        unit->sum_layer = unit->layer - (uint32_t)fann_has_ramp(builder, unit->layer);
        unit->index = builder->layers[unit->layer].units++;
        builder->layers[unit->sum_layer].units = unit->index + 1;
        builder->gathers_outputs |=
            unit->layer != builder->units[start].layer || unit->gain != 1 || unit->offset != 0;
    }
    fann_assign_bias(builder, file_layer);
    return NN_OK;
}

/* Appends a link. Links into one layer are appended consecutively, layer by layer. */
static nn_status fann_add_link(fann_builder *builder, nn_link link)
{
    uint32_t *count = &builder->first_links[link.to + 1];
    if (!*count)
        *count = builder->first_links[link.to];
    if (*count == NN_MAX_LINKS)
        return fann_fail_too_large(builder->file);
    builder->links[(*count)++] = link;
    return NN_OK;
}

/* Links a layer to each one that its neurons are connected to, or else to the inputs. The nearest
 * come first, so that a cascade's sums add their many small terms before the inputs' large one. */
static nn_status fann_link_layer(fann_builder *builder, uint32_t to)
{
    const nni_fann_file *file = builder->file;
    if (fann_has_ramp(builder, to))
        return fann_add_link(builder, (nn_link){to - 1, to, 0, NN_LINK_FROZEN});
    const uint32_t file_layer = builder->file_layers[to];
    uint32_t connection_counts[NN_MAX_LAYERS + 1] = {0};
    for (uint32_t i = file->layer_starts[file_layer]; i < file->layer_starts[file_layer + 1]; i++) {
        const nni_fann_neuron *neuron = &file->neurons[i];
        const nni_fann_connection *connections = file->connections + neuron->first_connection;
        for (uint32_t k = 0; builder->units[i].sum_layer == to && k < neuron->connections; k++)
            connection_counts[builder->units[connections[k].from].layer]++;
    }
    nn_status status = NN_OK;
    for (uint32_t from = to; status == NN_OK && from--;) {
        if (!connection_counts[from] && (from || builder->first_links[to + 1]))
            continue;
        const uint64_t weight_count =
            (uint64_t)builder->layers[from].units * builder->layers[to].units;
        const uint32_t flags = connection_counts[from] < weight_count ? NN_LINK_SPARSE : 0;
        status = fann_add_link(builder, (nn_link){from, to, 0, flags});
    }
    return status;
}

static nn_status fann_add_gather_layer(fann_builder *builder)
{
    const uint32_t to = builder->layer_count;
    if (to == NN_MAX_LAYERS)
        return fann_fail_too_large(builder->file);
    builder->layers[builder->layer_count++] =
        (nn_layer){.units = builder->file->outputs, .flags = NN_LAYER_FROZEN};
    nn_status status = NN_OK;
    for (uint32_t from = builder->first_output_layer; from < to && status == NN_OK; from++)
        if (!fann_has_ramp(builder, from + 1))
            status = fann_add_link(builder, (nn_link){from, to, 0, NN_LINK_FROZEN});
    return status;
}

static nn_status fann_lay_out(fann_builder *builder)
{
    nn_status status = fann_check_neurons(builder->file);
    fann_assign_inputs(builder);
    for (uint32_t i = 1; i < builder->file->layer_count && status == NN_OK; i++)
        status = fann_assign_units(builder, i);
    for (uint32_t i = 1; i < builder->layer_count && status == NN_OK; i++)
        status = fann_link_layer(builder, i);
    if (status == NN_OK && builder->gathers_outputs)
        status = fann_add_gather_layer(builder);
    return status;
}

/* One layer's parameters, in canonical order. */
typedef struct fann_layer_params {
    float *values;
    uint32_t unit_count;
    uint32_t starts[NN_MAX_LAYERS + 1]; /* of each source layer's weights, and of the bias */
} fann_layer_params;

static void fann_add_weight(fann_layer_params *params, const fann_unit *source, uint32_t target,
                            float weight)
{
    params->values[params->starts[source->layer] + source->index * params->unit_count + target] +=
        weight * source->gain;
    params->values[params->starts[FANN_BIAS_LAYER] + target] += weight * source->offset;
}

static void fann_add_connections(const fann_builder *builder, uint32_t to,
                                 fann_layer_params *params)
{
    const nni_fann_file *file = builder->file;
    const uint32_t file_layer = builder->file_layers[to];
    for (uint32_t i = file->layer_starts[file_layer]; i < file->layer_starts[file_layer + 1]; i++) {
        const nni_fann_neuron *neuron = &file->neurons[i];
        const nni_fann_connection *connections = file->connections + neuron->first_connection;
        if (builder->units[i].sum_layer != to || neuron->steepness < FLT_MIN)
            continue;
        for (uint32_t k = 0; k < neuron->connections; k++)
            fann_add_weight(params, &builder->units[connections[k].from], builder->units[i].index,
                            connections[k].weight);
    }
}

/* Fills in one layer's parameters, which start as zeros, and returns their number. */
static size_t fann_fill_layer(const fann_builder *builder, uint32_t to, float *values)
{
    const nni_fann_file *file = builder->file;
    fann_layer_params params = {values, builder->layers[to].units, {0}};
    uint32_t weight_count = 0;
    for (uint32_t i = builder->first_links[to]; i < builder->first_links[to + 1]; i++) {
        params.starts[builder->links[i].from] = weight_count;
        weight_count += builder->layers[builder->links[i].from].units * params.unit_count;
    }
    params.starts[FANN_BIAS_LAYER] = weight_count;
    if (fann_has_ramp(builder, to)) {
        for (size_t i = 0; i < params.unit_count; i++)
            values[i * params.unit_count + i] = 1;
        return weight_count;
    }
    if (builder->gathers_outputs && to + 1 == builder->layer_count) {
        const fann_unit *outputs = builder->units + file->layer_starts[file->layer_count - 1];
        for (uint32_t i = 0; i < params.unit_count; i++)
            fann_add_weight(&params, &outputs[i], i, 1);
    } else {
        fann_add_connections(builder, to, &params);
    }
    return weight_count + params.unit_count;
}

static nn_status fann_set_weights(const fann_builder *builder, nn_net *net)
{
    const size_t count = nn_net_param_count(net);
    float *params = calloc(count, sizeof *params);
    if (!params)
        return NN_ERROR_MEMORY;
    float *next = params;
    for (uint32_t layer = 1; layer < builder->layer_count; layer++)
        next += fann_fill_layer(builder, layer, next);
    const nn_status status = nn_net_set_params(net, params, count);
    free(params);
    return status;
}

static nn_status fann_set_scaling(const nni_fann_file *file, nn_net *net)
{
    for (uint32_t i = 0; file->scales && i < file->inputs + file->outputs; i++) {
        const float *scale = file->scales + i * NNI_FANN_SCALES;
        const double factor = (double)scale[NNI_FANN_FACTOR];
        const double spread = factor != 0 ? (double)scale[NNI_FANN_DEVIATION] / factor : 0;
        nn_port port = {0};
        (void)nn_net_get_port(net, i, &port);
        if (scale[NNI_FANN_DEVIATION] != 0) { /* libfann leaves any other value unscaled */
            port.spread = (float)spread;
            port.center = (float)((double)scale[NNI_FANN_MEAN] -
                                  spread * (factor + (double)scale[NNI_FANN_NEW_MIN]));
        }
        port.fill = scale[NNI_FANN_MEAN];
        if (nn_net_set_port(net, i, &port) != NN_OK)
            return nni_fail(file->error, NN_ERROR_UNSUPPORTED, 0, 0,
                            "%s: the scaling of %s %" PRIu32 " has a factor of zero, or overflows",
                            file->path, i < file->inputs ? "input" : "output",
                            i < file->inputs ? i + 1 : i + 1 - file->inputs);
    }
    return NN_OK;
}

static nn_status fann_make_net(fann_builder *builder, nn_net **net)
{
    const nni_fann_file *file = builder->file;
    nn_status status = fann_lay_out(builder);
    if (status != NN_OK)
        return status;
    const nn_net_spec spec = {.size = sizeof spec,
                              .layer_count = builder->layer_count,
                              .link_count = builder->first_links[builder->layer_count],
                              .layers = builder->layers,
                              .links = builder->links};
    nn_net *made = NULL;
    status = nn_net_create(&made, &spec);
    if (status == NN_OK)
        status = fann_set_weights(builder, made);
    status = status == NN_OK ? fann_set_scaling(file, made)
                             : nni_fail_on_file(file->error, status, file->path);
    if (status == NN_OK)
        *net = made;
    else
        nn_net_destroy(made);
    return status;
}

/* Takes text with room for a terminator, and frees it. */
static nn_status fann_import_text(nn_net **net, char *text, size_t bytes, const char *path,
                                  nn_error *error)
{
    nni_fann_file file = {.path = path, .error = error};
    text[bytes] = 0;
    nn_status status = nni_fann_parse(&file, text, bytes);
    free(text);
    if (status == NN_OK) {
        fann_builder *builder = calloc(1, sizeof *builder);
        fann_unit *units = calloc(file.layer_starts[file.layer_count], sizeof *units);
        if (builder && units) {
            builder->file = &file;
            builder->units = units;
            status = fann_make_net(builder, net);
        } else {
            status = nni_fail_on_file(error, NN_ERROR_MEMORY, path);
        }
        free(builder);
        free(units);
    }
    free(file.neurons);
    free(file.connections);
    free(file.scales);
    return status;
}

nn_status nn_net_import_fann_text(nn_net **net, const char *text, size_t bytes, nn_error *error)
{
    const char *const name = "FANN text";
    if (!net || !text || bytes >= FANN_FILE_BYTES)
        return nni_fail_on_file(error, net && text ? NN_ERROR_LIMIT : NN_ERROR_ARGUMENT, name);
    char *copy = malloc(bytes + 1);
    if (!copy)
        return nni_fail_on_file(error, NN_ERROR_MEMORY, name);
    memcpy(copy, text, bytes);
    return fann_import_text(net, copy, bytes, name, error);
}

/* Stops after the first piece when that is not FANN's, which the parser then says. */
static nn_status fann_read_file(FILE *file, char **text, size_t *bytes)
{
    for (size_t capacity = 1 << 16; capacity <= FANN_FILE_BYTES; capacity *= 2) {
        char *larger = realloc(*text, capacity);
        if (!larger)
            return NN_ERROR_MEMORY;
        *text = larger;
        *bytes += fread(larger + *bytes, 1, capacity - 1 - *bytes, file);
        if (*bytes < capacity - 1 ||
            (memcmp(larger, "FANN_FLO", 8) != 0 && memcmp(larger + 3, "FANN_FLO", 8) != 0))
            return ferror(file) ? NN_ERROR_IO : NN_OK;
    }
    return NN_ERROR_LIMIT;
}

nn_status nn_net_import_fann(nn_net **net, const char *path, nn_error *error)
{
    if (!net || !path)
        return nni_fail_on_file(error, NN_ERROR_ARGUMENT, path);
    FILE *file = fopen(path, "rb");
    if (!file)
        return nni_fail_on_file(error, NN_ERROR_IO, path);
    char *text = NULL;
    size_t bytes = 0;
    const nn_status status = fann_read_file(file, &text, &bytes);
    (void)nni_fail_on_file(error, status, path);
    (void)fclose(file);
    if (status == NN_OK)
        return fann_import_text(net, text, bytes, path, error);
    free(text);
    return status;
}

#endif
