/* Checkpoints (docs/format-checkpoint.md). One walk over a trainer serves to measure, check, write
 * and read them, so these cannot disagree. Only the last of them changes the trainer. */
#include "../../include/nncore/checkpoint.h"

#include "../train/gate.h"
#include "../train/options.h"
#include "../train/tape.h"
#include "envelope.h"

#define MOST_STEPS_HIGH_WORD 0x3FFFFFFFu
#define GATE_SECTION_TAG NNI_TAG('G', 'A', 'T', 'E')

typedef struct checkpoint_walk {
    const nn_trainer *trainer;
    uint64_t words;             /* so far */
    nni_writer *writer;         /* if it writes */
    const unsigned char *image; /* the contents, if it checks or reads them */
    uint32_t image_words;
    int loads;   /* whether the image's words go into the trainer */
    int unsound; /* whether any word is not as it must be */
} checkpoint_walk;

/* Each of these three returns the value that the checkpoint has. */

static uint32_t walk_word(checkpoint_walk *walk, const uint32_t *place)
{
    uint32_t word = *place;
    if (walk->image)
        word = walk->words < walk->image_words ? nni_read_word(walk->image + 4 * walk->words) : 0;
    if (walk->writer)
        nni_put_word(walk->writer, word);
    if (walk->loads)
        *(uint32_t *)place = word;
    walk->words++;
    return word;
}

static uint32_t walk_count(checkpoint_walk *walk, const uint32_t *place, uint32_t most)
{
    const uint32_t count = walk_word(walk, place);
    walk->unsound |= count > most;
    return count;
}

static float walk_float(checkpoint_walk *walk, const float *place)
{
    uint32_t bits = nni_bits(*place);
    const float value = nni_float(walk_word(walk, &bits));
    walk->unsound |= !nni_is_finite(value);
    if (walk->loads)
        *(float *)place = value;
    return value;
}

static void walk_floats(checkpoint_walk *walk, const float *values, size_t count)
{
    for (size_t i = 0; i < count; i++)
        walk_float(walk, &values[i]);
}

/* An array that is laid out as the gradient is, or the net's own weights for NULL. */
static void walk_blocks(checkpoint_walk *walk, const float *array)
{
    const nn_trainer *trainer = walk->trainer;
    for (uint32_t b = 0; b < trainer->block_count; b++) {
        const nni_link *link = trainer->blocks[b].link;
        const float *values = array ? array + trainer->blocks[b].offset : link->w.at;
        for (uint32_t i = 0; i < nni_senders(link); i++)
            for (uint32_t j = 0; j < nni_receivers(link); j++)
                walk_float(walk, &values[nni_weight_index(link, i, j)]);
    }
}

static void walk_option(checkpoint_walk *walk, const nn_option *option, const float *place)
{
    const float value = walk_float(walk, place);
    walk->unsound |= nni_bits(value) != nni_bits(option->initial) &&
                     (value < option->min || value > option->max);
}

static void walk_options(checkpoint_walk *walk)
{
    const nn_option *option;
    const float *place;
    for (uint32_t i = 0; (option = nni_option_at(walk->trainer, i, &place)) != NULL; i++)
        walk_option(walk, option, place);
}

/* The generator of a loaded net is all zero, which it treats as {1, 0, 0, 0}. */
static void walk_generator(checkpoint_walk *walk)
{
    nn_random generator = walk->trainer->net->random;
    uint32_t *state = generator.state, any_bits = 0;
    state[0] += !(state[0] | state[1] | state[2] | state[3]);
    for (size_t i = 0; i < NNI_COUNT(generator.state); i++)
        any_bits |= walk_word(walk, &state[i]);
    walk->unsound |= !any_bits;
    if (walk->loads)
        walk->trainer->net->random = generator;
}

static void walk_counters(checkpoint_walk *walk)
{
    const nn_trainer *trainer = walk->trainer;
    uint32_t low = (uint32_t)trainer->steps, high = (uint32_t)(trainer->steps >> 32);
    uint32_t live = (uint32_t)trainer->live;
    walk_word(walk, &low);
    walk_count(walk, &high, MOST_STEPS_HIGH_WORD);
    walk_count(walk, &live, (uint32_t)trainer->weights);
    if (walk->loads) {
        ((nn_trainer *)trainer)->steps = (uint64_t)high << 32 | low;
        ((nn_trainer *)trainer)->live = live;
    }
    const float size = walk_float(walk, &trainer->guard.size);
    const float square = walk_float(walk, &trainer->guard.square);
    walk_word(walk, &trainer->guard.suspects);
    walk->unsound |= size < 0 || square < 0;
    walk_generator(walk);
}

static void walk_run(checkpoint_walk *walk)
{
    const nn_trainer *trainer = walk->trainer;
    const nni_run *run = &trainer->run;
    const uint32_t epoch =
        walk_count(walk, &run->progress.epoch, trainer->snapshot ? UINT32_MAX : 0);
    const uint32_t underway = epoch > 0;
    walk_count(walk, &run->progress.best_epoch, epoch);
    walk_float(walk, &run->progress.training_loss);
    walk_float(walk, &run->progress.validation_loss);
    walk_float(walk, &run->progress.best_loss);
    walk_count(walk, &run->converged, underway);
    walk_count(walk, &run->plateau.flattened, underway);
    walk_count(walk, &run->plateau.waited, epoch);
    walk_float(walk, &run->plateau.level);
    walk_float(walk, &run->plateau.entry);
    if (walk_count(walk, &run->parked, underway))
        walk_blocks(walk, nni_parking(trainer));
}

static void walk_rule_state(checkpoint_walk *walk)
{
    const nn_trainer *trainer = walk->trainer;
    if (trainer->rule.step)
        walk_floats(walk, trainer->state, trainer->state_floats);
    for (uint32_t k = 0; trainer->rule.update && k < trainer->rule.slots; k++)
        walk_blocks(walk, trainer->state + k * trainer->floats);
}

/* A step that failed may have left anything in the frames that are not going to be read. */
static void walk_taped(checkpoint_walk *walk, float *values, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        float value = nni_is_finite(values[i]) ? values[i] : 0;
        walk_float(walk, &value);
        if (walk->loads)
            values[i] = value;
    }
}

/* The delay lines, and the rows of earlier steps that the next gradient reaches back into. */
static void walk_past(checkpoint_walk *walk)
{
    const nn_trainer *trainer = walk->trainer;
    const nn_net *net = trainer->net;
    for (const nni_layer *layer = net->layers; layer <= net->output; layer++)
        for (uint32_t age = 1; age <= layer->depth; age++)
            walk_floats(walk, nni_past(layer, age), layer->shape.units);
    if (!net->delay || !trainer->rule.update || !(trainer->rule.needs & NN_NEEDS_GRADIENT))
        return;
    uint32_t *reach;
    const uint32_t ages = nni_tape_memory(trainer, &reach);
    walk_count(walk, reach, ages - net->delay);
    for (uint32_t age = 1; age <= ages; age++)
        for (const nni_layer *layer = net->layers; layer <= net->output; layer++)
            for (int sums = 0; sums <= (layer->sum != NULL); sums++)
                walk_taped(walk, nni_tape_values(trainer, age, layer, sums), layer->shape.units);
}

/* All that follows the fingerprint. */
static void walk_trainer(checkpoint_walk *walk)
{
    walk_options(walk);
    walk_counters(walk);
    walk_run(walk);
    walk_blocks(walk, NULL);
    if (walk->trainer->snapshot)
        walk_blocks(walk, walk->trainer->snapshot);
    walk_rule_state(walk);
    walk_past(walk);
}

static void walk_statistic(checkpoint_walk *walk, const float *value)
{
    walk->unsound |= nni_bits(walk_float(walk, value)) > nni_bits(100 * NNI_MAX_SQUARE);
}

static void walk_port_history(checkpoint_walk *walk, const nni_port_history *port)
{
    uint32_t word =
        port->hash | (uint32_t)port->change_count << 16 | (uint32_t)port->repeat_count << 24;
    walk_word(walk, &word);
    if (walk->loads)
        *(nni_port_history *)port =
            (nni_port_history){(uint16_t)word, (uint8_t)(word >> 16), (uint8_t)(word >> 24)};
}

/* The payload of the section GATE. */
static void walk_gate(checkpoint_walk *walk, const nni_gate *gate)
{
    const uint32_t outputs = walk->trainer->net->outputs;
    walk_count(walk, &gate->flags, NNI_GATE_ALL_FLAGS);
    walk_count(walk, &gate->countdown, NNI_GATE_WINDOW);
    walk_count(walk, &gate->sample_count, NNI_GATE_WINDOW);
    walk_word(walk, &gate->rejected_count);
    walk_count(walk, &gate->output_count, (uint32_t)nni_min(outputs, NNI_GATE_MAX_OUTPUTS));
    walk_statistic(walk, &gate->mean_error);
    walk_statistic(walk, &gate->max_mean_error);
    walk_statistic(walk, &gate->margin);
    walk_statistic(walk, &gate->max_magnitude);
    walk->unsound |= nni_bits(walk_float(walk, &gate->max_fraction)) > nni_bits(2);
    walk_statistic(walk, &gate->sensitivity);
    for (size_t j = 0; j < NNI_GATE_MAX_OUTPUTS; j++)
        walk_statistic(walk, &gate->output_errors[j]);
    walk_word(walk, &gate->run.age);
    walk_word(walk, &gate->run.length);
    walk_word(walk, &gate->run.evidence);
    walk_word(walk, &gate->run.fault);
    walk_count(walk, &gate->run.output, outputs - 1);
    walk_float(walk, &gate->run.target);
    walk_float(walk, &gate->run.value);
    walk_statistic(walk, &gate->run.last_error);
    for (size_t i = 0; i < NNI_GATE_MAX_PORTS; i++)
        walk_port_history(walk, &gate->ports[i]);
}

/* Version 1 does not record which options were set, so a rate is explicit if it is not the default.
 */
static uint32_t infer_gate_flags(const nn_trainer *trainer)
{
    const nn_option *options = trainer->rule.options;
    for (uint32_t i = 0; i < trainer->rule.option_count; i++)
        if (nni_is_step_size_option(&options[i]) &&
            nni_bits(trainer->options[i]) != nni_bits(options[i].initial))
            return NNI_GATE_EXPLICIT_RATE;
    return 0;
}

/* Returns the bytes of the section list: 0 if version 1 holds the whole state. */
static uint32_t measure_sections(const nn_trainer *trainer, int *is_invalid)
{
    checkpoint_walk walk = {.trainer = trainer};
    if (nni_select_step_mode(trainer, 1) == NNI_STEP_BATCH ||
        (trainer->gate.flags == infer_gate_flags(trainer) && !trainer->gate.rejected_count))
        return 0;
    walk_gate(&walk, &trainer->gate);
    *is_invalid |= walk.unsound;
    return NNI_SECTION_HEADER_BYTES + 4 * (uint32_t)walk.words + NNI_SECTION_TRAILER_BYTES;
}

static void write_sections(checkpoint_walk *walk, uint32_t section_bytes)
{
    nni_put_word(walk->writer, GATE_SECTION_TAG);
    nni_put_word(walk->writer,
                 section_bytes - NNI_SECTION_HEADER_BYTES - NNI_SECTION_TRAILER_BYTES);
    nni_put_word(walk->writer, 0); /* optional */
    walk_gate(walk, &walk->trainer->gate);
    nni_put_word(walk->writer, section_bytes);
}

/* Decodes the section GATE into *gate and sets *has_gate. Skips sections of other tags. */
static nn_status read_sections(const nn_trainer *trainer, const nni_sections *sections,
                               nni_gate *gate, int *has_gate)
{
    uint32_t position = 0;
    for (nni_section section; (section = nni_sections_get_next(sections, &position)).payload;) {
        if (section.tag != GATE_SECTION_TAG)
            continue;
        checkpoint_walk walk = {.trainer = trainer,
                                .image = section.payload,
                                .image_words = section.bytes / 4,
                                .loads = 1};
        walk_gate(&walk, gate);
        if (*has_gate || walk.unsound || walk.words != walk.image_words)
            return NN_ERROR_MALFORMED;
        *has_gate = 1;
    }
    return NN_OK;
}

static uint32_t mix_words(uint32_t crc, const uint32_t *words, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        unsigned char bytes[4];
        nni_write_word(bytes, words[i]);
        crc = nni_crc32(crc, bytes, sizeof bytes);
    }
    return crc;
}

static uint32_t mix_float(uint32_t crc, float value)
{
    const uint32_t bits = nni_bits(value);
    return mix_words(crc, &bits, 1);
}

static uint32_t mix_name(uint32_t crc, const char *name)
{
    return name ? nni_crc32(crc, name, nni_text_length(name) + 1) : nni_crc32(crc, "", 1);
}

static uint32_t mix_block(uint32_t crc, const nn_net *net, const nni_link *link, int trained)
{
    const uint32_t words[] = {link->from ? (uint32_t)(link->from - net->layers) : UINT32_MAX,
                              (uint32_t)(link->to - net->layers), link->delay,
                              link->flags & ~(uint32_t)NN_LINK_FROZEN, (uint32_t)trained};
    crc = mix_words(crc, words, NNI_COUNT(words));
    for (uint32_t i = 0; !trained && i < nni_senders(link); i++)
        for (uint32_t j = 0; j < nni_receivers(link); j++)
            crc = mix_float(crc, link->w.at[nni_weight_index(link, i, j)]);
    return crc;
}

/* Of all that training depends on and does not change. */
static uint32_t trainer_fingerprint(const nn_trainer *trainer)
{
    const nn_net *net = trainer->net;
    const nn_rule *rule = &trainer->rule;
    const uint32_t words[] = {rule->needs,     rule->slots,    trainer->loss,
                              trainer->window, trainer->flags, net->layer_count};
    uint32_t crc = mix_name(mix_words(0, words, NNI_COUNT(words)), rule->name);
    for (uint32_t i = 0; nn_trainer_option(trainer, i); i++)
        crc = mix_name(crc, nn_trainer_option(trainer, i)->name);
    for (const nni_layer *layer = net->layers; layer <= net->output; layer++) {
        const uint32_t shape[] = {layer->shape.units, layer->shape.activation,
                                  nni_bits(layer->shape.steepness), nni_bits(layer->shape.leak)};
        crc = mix_words(crc, shape, NNI_COUNT(shape));
    }
    for (uint32_t port = 0; port < net->inputs + net->outputs; port++)
        crc = mix_float(mix_float(crc, *nni_ports(net, NNI_CENTER, port)),
                        *nni_ports(net, NNI_SPREAD, port));
    const nni_block *block = trainer->blocks, *end = block + trainer->block_count;
    for (const nni_link *link = net->layers[1].links; link; link = link->next) {
        const int trained = block < end && block->link == link;
        crc = mix_block(crc, net, link, trained);
        block += trained;
    }
    return crc;
}

/* Sets *bytes even if the trainer's state is not fit to be written; to 0 if they are too many. */
static nn_status measure_checkpoint(const nn_trainer *trainer, size_t *bytes)
{
    checkpoint_walk walk = {.trainer = trainer, .words = 1};
    *bytes = 0;
    if (!trainer)
        return NN_ERROR_ARGUMENT;
    walk_trainer(&walk);
    walk.words += measure_sections(trainer, &walk.unsound) / 4;
    if (walk.words > (UINT32_MAX - NNI_ENVELOPE_BYTES) / 4)
        return NN_ERROR_LIMIT;
    *bytes = NNI_ENVELOPE_BYTES + 4 * (size_t)walk.words;
    return walk.unsound ? NN_ERROR_NOT_FINITE : NN_OK;
}

static nn_status put_checkpoint(const nn_trainer *trainer, size_t bytes, nn_write_callback write,
                                void *user)
{
    nni_writer writer;
    checkpoint_walk walk = {.trainer = trainer, .writer = &writer};
    const uint32_t section_bytes = measure_sections(trainer, &walk.unsound);
    nni_begin_image(&writer, write, user, NNI_KIND_CHECKPOINT, bytes, section_bytes);
    nni_put_word(&writer, trainer_fingerprint(trainer));
    walk_trainer(&walk);
    if (section_bytes)
        write_sections(&walk, section_bytes);
    return nni_end_image(&writer);
}

size_t nn_trainer_checkpoint_size(const nn_trainer *trainer)
{
    size_t bytes;
    (void)measure_checkpoint(trainer, &bytes);
    return bytes;
}

nn_status nn_trainer_stream_checkpoint(const nn_trainer *trainer, nn_write_callback write,
                                       void *user)
{
    size_t bytes;
    const nn_status status = write ? measure_checkpoint(trainer, &bytes) : NN_ERROR_ARGUMENT;
    return status ? status : put_checkpoint(trainer, bytes, write, user);
}

nn_status nn_trainer_write_checkpoint(const nn_trainer *trainer, void *image, size_t image_bytes)
{
    size_t bytes;
    unsigned char *next = image;
    const nn_status status = image ? measure_checkpoint(trainer, &bytes) : NN_ERROR_ARGUMENT;
    if (status)
        return status;
    return image_bytes < bytes ? NN_ERROR_MEMORY
                               : put_checkpoint(trainer, bytes, nni_write_to_memory, &next);
}

nn_status nn_trainer_read_checkpoint(nn_trainer *trainer, const void *image, size_t image_bytes)
{
    uint32_t content_bytes;
    const nn_status status =
        trainer ? nni_open_envelope(image, image_bytes, NNI_KIND_CHECKPOINT, &content_bytes)
                : NN_ERROR_ARGUMENT;
    if (status)
        return status;
    const unsigned char *contents = (const unsigned char *)image + NNI_HEADER_BYTES;
    if (!content_bytes)
        return NN_ERROR_MALFORMED;
    if (nni_read_word(contents) != trainer_fingerprint(trainer))
        return NN_ERROR_MISMATCH;
    checkpoint_walk walk = {
        .trainer = trainer, .words = 1, .image = contents, .image_words = content_bytes / 4};
    walk_trainer(&walk);
    const nni_sections sections = {contents + content_bytes,
                                   nni_get_section_bytes(image, content_bytes), 0};
    nni_gate gate = {0};
    int has_gate = 0;
    if (walk.unsound || walk.words != walk.image_words ||
        read_sections(trainer, &sections, &gate, &has_gate))
        return NN_ERROR_MALFORMED;
    walk.words = 1;
    walk.loads = 1;
    walk_trainer(&walk);
    trainer->gate = has_gate ? gate : (nni_gate){.flags = infer_gate_flags(trainer)};
    trainer->run.progress.size = sizeof(nn_progress);
    trainer->run.paused = trainer->run.progress.epoch > 0;
    nni_note_whether_plain(trainer);
    return NN_OK;
}
