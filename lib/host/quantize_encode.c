/* Rounds a calibrated net's weights, and writes the image of an integer model.
 *
 * A unit's error has the variance e'Ce, where e holds the errors of its weights and C is the
 * covariance of its senders. With C = L'L that is the sum of squares of Le, and L is lower
 * triangular. So the weights are rounded in order, each to the value that brings its own row of Le
 * nearest to zero (Babai's nearest plane), and the bias takes up the mean error. */
#include "quantize.h"

#if __STDC_HOSTED__
#include "../train/algebra.h"
#include <stdlib.h>

#define LOG2_E 1.4426950408889634
#define HEADROOM 3.0             /* times the activities that were seen, before a unit saturates */
#define WEIGHT_SUM_LIMIT 65000.0 /* below 65536, to leave room for rounding */
enum { MOST_FACTORED = 2048, LARGEST_SHIFT = 30, LARGEST_CONTENTS = 1 << 30 };

typedef struct layer_encoder {
    nni_calibration *c;
    const nni_layer *from; /* the net's layer */
    nni_integer_layer to;
    unsigned char *groups;
    uint32_t first_sender;
    nni_algebra algebra;
    float *factor; /* L, or NULL to round each weight alone */
    /* For each sender, whose activity is taken as a share of its scale: */
    double *mean, *weights;
    float *errors;
    double bias;
} layer_encoder;

double nni_sum_unit(nn_activation kind)
{
    switch (kind) {
    case NN_TANH:
        return 49152;
    case NN_SIGMOID:
        return 24576;
    case NN_SOFTMAX:
    case NN_LOG_SOFTMAX:
        return 4096 * LOG2_E;
    case NN_GAUSSIAN:
    case NN_GAUSSIAN_SYMMETRIC:
        return 16384 * 1.2011224087864498; /* the root of LOG2_E */
    case NN_ELLIOT:
    case NN_ELLIOT_SYMMETRIC:
    case NN_STEPWISE:
    case NN_STEPWISE_SYMMETRIC:
        return 16384;
    case NN_SINE:
    case NN_COSINE:
        return 65536 / 6.283185307179586; /* 65536 for one turn */
    default:
        return NNI_FULL_SCALE;
    }
}

double nni_activity_unit(nn_activation kind)
{
    return kind == NN_LOG_SOFTMAX ? 64 / LOG2_E : 1;
}

static double sender_share(const layer_encoder *e, size_t sample, uint32_t sender)
{
    const nni_calibration *c = e->c;
    const uint32_t index = e->first_sender + sender;
    const nni_unit_range *unit = &c->units[index];
    const double activity = (double)c->samples[sample * c->first_unit[c->net->layer_count] + index];
    const double share = (activity - unit->zero) / unit->scale;
    return share > 1 ? 1 : nni_larger(share, -1);
}

/* The diagonal is raised, the more so with few samples, lest the rounding suit only those. */
static nn_status factor_covariance(layer_encoder *e)
{
    const size_t count = e->to.senders, stride = e->algebra.stride, samples = e->c->sample_count;
    float *tile = calloc(NNI_NORMAL_TILE + 1, stride * sizeof *tile);
    e->factor = calloc(count + NNI_FACTOR_SPARE, stride * sizeof *e->factor);
    const int allocated = tile && e->factor;
    for (size_t done = 0; allocated && done < samples; done += NNI_NORMAL_TILE) {
        const size_t rows = nni_min(NNI_NORMAL_TILE, samples - done);
        for (size_t row = 0; row < rows; row++)
            for (uint32_t i = 0; i < count; i++)
                tile[row * stride + i] = (float)(sender_share(e, done + row, i) - e->mean[i]);
        nni_normal_add(&e->algebra, tile, NULL, rows, e->factor, tile + NNI_NORMAL_TILE * stride);
    }
    free(tile);
    if (!allocated)
        return NN_ERROR_MEMORY;
    float trace = 0;
    for (size_t i = 0; i < count; i++)
        trace += e->factor[i * stride + i];
    const float damping = trace * (0.003f / (float)count + 0.25f / (float)samples);
    if (!nni_cholesky(&e->algebra, e->factor, NULL, damping + 1e-12f, e->factor)) {
        free(e->factor);
        e->factor = NULL;
    }
    return NN_OK;
}

/* Gathers the weights of all links into unit j, with the steepness and the senders' scales in them.
 * Returns the size that the unit's sum would reach if its senders varied independently. */
static double gather_unit(layer_encoder *e, uint32_t j)
{
    const nni_calibration *c = e->c;
    const nni_link *link = e->from->links, *bias = &e->from->bias;
    const double steepness = (double)e->from->shape.steepness;
    double squares = 0;
    memset(e->weights, 0, e->to.senders * sizeof *e->weights);
    e->bias = bias->w.at ? steepness * (double)bias->w.at[nni_weight_index(bias, 0, j)] : 0;
    for (uint32_t left = e->from->link_count; left; left--, link = link->next) {
        const uint32_t first = c->first_unit[link->from - c->net->layers];
        for (uint32_t i = 0; !(link->flags & NN_LINK_OBSERVER) && i < nni_senders(link); i++) {
            const nni_unit_range *sender = &c->units[first + i];
            const double weight = steepness * (double)link->w.at[nni_weight_index(link, i, j)];
            const double swing = weight * ((double)sender->high - (double)sender->low) / 2;
            e->weights[first + i - e->first_sender] += weight * sender->scale;
            e->bias += weight * sender->zero;
            squares += swing * swing;
        }
    }
    return (double)nni_sqrt(squares < (double)FLT_MAX ? (float)squares : FLT_MAX);
}

/* The least scale for a unit that has its own. One that was silent on the rows may yet wake. */
static double needed_scale(const layer_encoder *e, const nni_unit_range *unit, double swing)
{
    const double low = (double)unit->low, high = (double)unit->high;
    const double peak = e->to.kind == NN_LINEAR ? (high - low) / 2
                        : e->to.kind == NN_RELU
                            ? high
                            : nni_larger(high, -low / (double)e->from->shape.leak);
    return nni_larger(HEADROOM * nni_larger(peak, swing / 8), 1e-30);
}

static void put_integer(unsigned char *at, int64_t value, size_t bytes)
{
    for (size_t i = 0; i < bytes; i++)
        at[i] = (unsigned char)((uint64_t)value >> 8 * i);
}

static int64_t nearest_within(double value, double limit)
{
    const double size = nni_size_of(value) < limit ? nni_size_of(value) : limit;
    return value < 0 ? -(int64_t)(size + 0.5) : (int64_t)(size + 0.5);
}

static double largest_weight(const layer_encoder *e)
{
    return e->to.weight_bytes == 1 ? INT8_MAX : INT16_MAX;
}

/* Writes unit j with weights in multiples of `step`. Returns 0 if its sum could overflow. */
static int round_unit(layer_encoder *e, uint32_t j, double step, int shift)
{
    const nni_unit_place place = nni_place_of(&e->to, j);
    const int compares = e->to.kind == NN_STEP || e->to.kind == NN_SIGN;
    double bias = e->bias / step;
    uint64_t bound = 0;
    for (uint32_t i = 0; i < e->to.senders; i++) {
        const double exact = e->weights[i] / step;
        double aim = exact;
        if (e->factor && nni_size_of(exact) > 0) { /* a missing connection stays one */
            const float *row = e->factor + (size_t)i * e->algebra.stride;
            aim -= i ? (double)(e->algebra.learning->dot(row, e->errors, i) / row[i]) : 0;
        }
        const int64_t weight = nearest_within(aim, largest_weight(e));
        put_integer(e->groups + nni_weight_place(&e->to, &place, i), weight, e->to.weight_bytes);
        e->errors[i] = (float)((double)weight - exact);
        bias -= (double)e->errors[i] * e->mean[i];
        bound += (uint64_t)(weight < 0 ? -weight : weight) * NNI_FULL_SCALE;
    }
    const int64_t start = nearest_within(bias * NNI_FULL_SCALE, 4e9) +
                          (compares ? 0 : ((int64_t)1 << shift) / 2); /* so that >> rounds */
    put_integer(e->groups + place.bias, start, 4);
    e->groups[place.shift] = (unsigned char)shift;
    return bound + (uint64_t)(start < 0 ? -start : start) <= NNI_LARGEST_SUM;
}

/* The finest step that lets each weight fit its bits, and the sum 32 bits. */
static double finest_step(const layer_encoder *e)
{
    double peak = 0, total = nni_size_of(e->bias);
    for (uint32_t i = 0; i < e->to.senders; i++) {
        peak = nni_larger(peak, nni_size_of(e->weights[i]));
        total += nni_size_of(e->weights[i]);
    }
    return nni_larger(peak / largest_weight(e), total / WEIGHT_SUM_LIMIT);
}

/* A step and a shift give a unit's sums the scale step * 2^shift. A unit with a scale of its own
 * takes the finest step, and the shift that gives it enough range. Any other has a fixed scale, so
 * it takes the largest shift whose step is not too fine; with none, its function is flattened. */
static void encode_unit(layer_encoder *e, uint32_t j, nni_unit_range *unit)
{
    const int own = nni_has_own_scale(e->to.kind);
    const double swing = gather_unit(e, j);
    const double scale =
        own ? needed_scale(e, unit, swing) : NNI_FULL_SCALE / nni_sum_unit(e->to.kind);
    unit->zero = e->to.kind == NN_LINEAR ? (double)unit->low / 2 + (double)unit->high / 2 : 0;
    e->bias -= unit->zero;
    double finest = nni_larger(finest_step(e), scale / (double)((int64_t)1 << LARGEST_SHIFT));
    for (;; finest *= 1.125) {
        int shift = 0;
        double power = 1;
        for (; shift < LARGEST_SHIFT && finest * power * (own ? 1 : 2) <= scale; shift++)
            power *= 2;
        const double step = own ? finest : nni_larger(finest, scale / power);
        unit->scale = own ? step * power : nni_activity_unit(e->to.kind);
        if (round_unit(e, j, step, shift))
            return;
    }
}

static nn_status encode_layer(layer_encoder *e, nni_unit_range *units)
{
    const size_t senders = e->to.senders, samples = e->c->sample_count;
    e->algebra = nni_algebra_for(e->c->net->choice, e->to.senders);
    e->mean = calloc(senders, sizeof *e->mean);
    e->weights = calloc(senders, sizeof *e->weights);
    e->errors = calloc(senders, sizeof *e->errors);
    nn_status status = e->mean && e->weights && e->errors ? NN_OK : NN_ERROR_MEMORY;
    for (size_t sample = 0; sample < samples && !status; sample++)
        for (uint32_t i = 0; i < senders; i++)
            e->mean[i] += sender_share(e, sample, i) / (double)samples;
    if (!status && senders <= MOST_FACTORED)
        status = factor_covariance(e);
    for (uint32_t j = 0; j < e->to.units && !status; j++) {
        encode_unit(e, j, &units[j]);
        if (nni_size_of(units[j].scale) > (double)FLT_MAX)
            status = NN_ERROR_OVERFLOW;
    }
    free(e->mean);
    free(e->weights);
    free(e->errors);
    free(e->factor);
    return status;
}

/* Describes a layer in an encoder and in the words of the image, and returns its bytes. */
static uint64_t outline_layer(layer_encoder *e, nni_calibration *c, uint32_t index, uint32_t bits,
                              uint32_t *words)
{
    const nni_layer *layer = &c->net->layers[index];
    const nni_link *link = layer->links;
    uint32_t first = index, last = 0;
    for (uint32_t left = layer->link_count; left; left--, link = link->next)
        if (!(link->flags & NN_LINK_OBSERVER)) {
            first = (uint32_t)nni_min(first, (size_t)(link->from - c->net->layers));
            last = (uint32_t)nni_max(last, (size_t)(link->from - c->net->layers));
        }
    const layer_encoder fresh = {.c = c, .from = layer, .first_sender = c->first_unit[first]};
    *e = fresh;
    e->to.units = words[NNI_QUANT_UNITS] = layer->shape.units;
    e->to.senders = c->first_unit[last + 1] - e->first_sender;
    e->to.weight_bytes = (uint8_t)(bits / 8);
    e->to.kind = (uint8_t)layer->shape.activation;
    words[NNI_QUANT_ACTIVATION] = layer->shape.activation;
    words[NNI_QUANT_FIRST] = first;
    words[NNI_QUANT_LAST] = last;
    words[NNI_QUANT_BITS] = bits;
    words[NNI_QUANT_LEAK] =
        layer->shape.activation == NN_LEAKY_RELU
            ? (uint32_t)nni_clamp(layer->shape.leak * NNI_FULL_SCALE + 0.5f, 1, NNI_FULL_SCALE)
            : 0;
    return (uint64_t)(e->to.units / NNI_GROUP) * nni_group_bytes(&e->to, NNI_GROUP) +
           (uint64_t)(e->to.units % NNI_GROUP) * nni_group_bytes(&e->to, 1);
}

/* Describes a port of the integer model, relative to its offset. */
static nn_status get_encoded_port(const nni_calibration *c, uint32_t index, nn_port *port)
{
    const nn_net *net = c->net;
    if (index < net->inputs) {
        *port = c->inputs[index];
        return NN_OK;
    }
    const nni_unit_range *unit =
        &c->units[c->first_unit[net->layer_count - 1] + index - net->inputs];
    nn_net_get_port(net, index, port);
    const double center = (double)port->center + (double)port->spread * unit->zero;
    const double spread = (double)port->spread * unit->scale;
    if (!nni_float64_fits_float(center) || !nni_float64_fits_float(spread))
        return NN_ERROR_OVERFLOW;
    port->center = (float)center;
    port->spread = nni_size_of(spread) < (double)FLT_MIN ? FLT_MIN : (float)spread;
    return NN_OK;
}

/* Writes the port arrays, the text and the sections, from `ports` on. */
static nn_status encode_ports_and_metadata(const nni_calibration *c, unsigned char *ports)
{
    const nn_net *net = c->net;
    const nni_sections source = nni_net_get_sections(net);
    const size_t count = source.port_count;
    unsigned char *text = ports + 4 * count * NNI_PORT_FIELDS, *list = text + net->text_bytes;
    memcpy(text, net->text, net->text_bytes);
    const nni_sections sections = {list, nni_copy_metadata_sections(list, &source),
                                   source.port_count};
    unsigned char *relative_ports = (unsigned char *)nni_sections_get_relative_ports(&sections);
    for (uint32_t i = 0; i < count; i++) {
        nn_port port;
        const nn_status status = get_encoded_port(c, i, &port);
        if (status)
            return status;
        const double offset = nn_net_get_port_offset(net, i);
        const float fields[] = {port.center, port.spread, port.min, port.max, port.fill};
        for (size_t field = 0; field < NNI_PORT_FIELDS; field++) {
            const size_t position = 4 * (field * count + i);
            const float value = fields[field];
            const int is_shifted = relative_ports && field != NNI_SPREAD;
            nni_write_word(ports + position,
                           nni_bits(is_shifted ? nni_shift_port_value(value, offset) : value));
            if (relative_ports)
                nni_write_word(relative_ports + position, nni_bits(value));
        }
    }
    return NN_OK;
}

static nn_status encode_contents(nni_calibration *c, const uint8_t *bits, unsigned char *contents)
{
    const nn_net *net = c->net;
    unsigned char *next = contents + nni_quant_field(net->layer_count, 0);
    nni_write_word(contents + 4 * (size_t)NNI_QUANT_LAYERS, net->layer_count);
    nni_write_word(contents + 4 * (size_t)NNI_QUANT_TEXT_BYTES, net->text_bytes);
    nni_write_word(contents + nni_quant_field(0, NNI_QUANT_UNITS), net->inputs);
    for (uint32_t i = 1; i < net->layer_count; i++) {
        layer_encoder e;
        uint32_t words[NNI_QUANT_LAYER_WORDS];
        const size_t bytes = (size_t)outline_layer(&e, c, i, bits[i], words);
        for (uint32_t field = 0; field < NNI_QUANT_LAYER_WORDS; field++)
            nni_write_word(contents + nni_quant_field(i, field), words[field]);
        e.groups = next;
        next += bytes;
        const nn_status status = encode_layer(&e, c->units + c->first_unit[i]);
        if (status)
            return status;
    }
    return encode_ports_and_metadata(c, next);
}

nn_status nni_encode_quant(nn_quant **quant, nni_calibration *calibration, const uint8_t *bits)
{
    const nn_net *net = calibration->net;
    const nni_sections sections = nni_net_get_sections(net);
    const uint32_t section_bytes = nni_copy_metadata_sections(NULL, &sections);
    uint64_t contents = nni_quant_field(net->layer_count, 0) + net->text_bytes + section_bytes +
                        4 * (size_t)NNI_PORT_FIELDS * (net->inputs + net->outputs);
    for (uint32_t i = 1; i < net->layer_count; i++) {
        layer_encoder e;
        uint32_t words[NNI_QUANT_LAYER_WORDS];
        contents += outline_layer(&e, calibration, i, bits[i], words);
    }
    if (contents > LARGEST_CONTENTS)
        return NN_ERROR_LIMIT;
    const size_t bytes = (size_t)contents + NNI_ENVELOPE_BYTES;
    unsigned char *image = calloc(bytes, 1), *next = image;
    nn_status status =
        image ? encode_contents(calibration, bits, image + NNI_HEADER_BYTES) : NN_ERROR_MEMORY;
    if (!status) { /* each word is written back to where it was read, with the envelope around */
        nni_writer writer;
        nni_begin_image(&writer, nni_write_to_memory, &next, NNI_KIND_INTEGER, bytes,
                        section_bytes);
        for (size_t at = 0; at < contents; at += 4)
            nni_put_word(&writer, nni_read_word(image + NNI_HEADER_BYTES + at));
        nni_end_image(&writer);
        status = nn_quant_create_from_image(quant, image, bytes);
    }
    free(image);
    return status ? status : nn_quant_set_relative(*quant, 1);
}

#endif
