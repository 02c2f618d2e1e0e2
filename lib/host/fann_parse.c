/* Reads FANN's float format: a version, then lines of "key=values". Lines are found by their keys,
 * so the training settings, which differ from one release to the next, may be any. */
#include "fann_file.h"

#include "../../include/nncore/table.h"
#include "../base/bytes.h"
#include "number_text.h"

#if __STDC_HOSTED__
#include <inttypes.h>
#include <stdlib.h>

/* After the first failure, every call does nothing and gives 0. */
typedef struct fann_scanner {
    nni_fann_file *file;
    const char *text, *at;
    size_t bytes;
    nn_status status;
} fann_scanner;

static void fann_refuse(fann_scanner *scanner, nn_status status, const char *cause)
{
    if (scanner->status != NN_OK)
        return;
    uint32_t line = 1, column = 1;
    for (const char *at = scanner->text; at < scanner->at; at++) {
        const int ends = *at == '\n' || (*at == '\r' && at[1] != '\n');
        line += (uint32_t)ends;
        column = ends ? 1 : column + 1;
    }
    scanner->status = nni_fail(scanner->file->error, status, line, column,
                               "%s, line %" PRIu32 ", column %" PRIu32 ": %s", scanner->file->path,
                               line, column, cause);
}

static void fann_expected(fann_scanner *scanner, const char *cause)
{
    fann_refuse(scanner, NN_ERROR_PARSE, *scanner->at ? cause : "the file is cut short");
}

static const char *fann_next_line(const char *at)
{
    at += strcspn(at, "\r\n");
    return at + strspn(at, "\r\n");
}

/* Goes to the values of a key, which may be followed by a legend in brackets. */
static int fann_seek(fann_scanner *scanner, const char *key, int required)
{
    const size_t length = strlen(key);
    for (const char *at = scanner->text; *at && scanner->status == NN_OK; at = fann_next_line(at))
        if (!strncmp(at, key, length) && (at[length] == '=' || at[length] == ' ')) {
            scanner->at = at + strcspn(at, "=\r\n");
            scanner->at += *scanner->at == '=';
            return 1;
        }
    if (required && scanner->status == NN_OK)
        scanner->status = nni_fail(scanner->file->error, NN_ERROR_PARSE, 0, 0,
                                   "%s: the line \"%s\" is missing; is the file cut short?",
                                   scanner->file->path, key);
    return 0;
}

static void fann_skip_blanks(fann_scanner *scanner)
{
    while (*scanner->at == ' ' || *scanner->at == '\t')
        scanner->at++;
}

static void fann_take_mark(fann_scanner *scanner, char mark)
{
    fann_skip_blanks(scanner);
    if (*scanner->at == mark)
        scanner->at++;
    else
        fann_expected(scanner, mark == '(' ? "fewer entries than the net's sizes call for"
                                           : "a comma or a closing bracket is expected");
}

static void fann_take_line_end(fann_scanner *scanner)
{
    fann_skip_blanks(scanner);
    if (*scanner->at && *scanner->at != '\n' && *scanner->at != '\r')
        fann_expected(scanner, "more on this line than the net's sizes call for");
}

static uint32_t fann_take_count(fann_scanner *scanner)
{
    fann_skip_blanks(scanner);
    if (!nni_is_digit(*scanner->at))
        fann_expected(scanner, "a whole number is expected");
    uint32_t count = 0;
    for (; scanner->status == NN_OK && nni_is_digit(*scanner->at); scanner->at++) {
        count = count * 10 + (uint32_t)(*scanner->at - '0');
        if (count > NN_MAX_PARAMS)
            fann_refuse(scanner, NN_ERROR_LIMIT, "the number is past nncore's limits");
    }
    return scanner->status == NN_OK ? count : 0;
}

/* FANN writes numbers by the locale, so a comma between digits is a decimal mark. */
static float fann_take_float(fann_scanner *scanner)
{
    fann_skip_blanks(scanner);
    float value = 0;
    const char *end = nni_scan_float(scanner->at, '.', &value);
    if (end && *end == ',' && nni_is_digit(end[1]))
        end = nni_scan_float(scanner->at, ',', &value);
    if (!end || !nni_is_finite(value))
        fann_expected(scanner, "a finite number is expected");
    else
        scanner->at = end;
    return scanner->status == NN_OK ? value : 0;
}

static uint32_t fann_take_switch(fann_scanner *scanner, const char *key)
{
    const uint32_t value = fann_seek(scanner, key, 0) ? fann_take_count(scanner) : 0;
    if (value > 1)
        fann_refuse(scanner, NN_ERROR_UNSUPPORTED, "only 0 and 1 are known for this setting");
    return value == 1;
}

/* No item takes less than two characters, so a false count cannot claim much memory. */
static void *fann_allocate(fann_scanner *scanner, uint64_t count, size_t item_bytes)
{
    if (count > scanner->bytes / 2)
        fann_refuse(scanner, NN_ERROR_PARSE,
                    "the file is cut short: it cannot hold a net of these sizes");
    void *items = scanner->status == NN_OK ? calloc((size_t)count + 1, item_bytes) : NULL;
    if (!items && scanner->status == NN_OK)
        scanner->status =
            nni_fail_on_file(scanner->file->error, NN_ERROR_MEMORY, scanner->file->path);
    return items;
}

static void fann_check_version(fann_scanner *scanner)
{
    const char *text = scanner->text;
    if (!strncmp(text, "FANN_FIX_", 9))
        fann_refuse(scanner, NN_ERROR_UNSUPPORTED,
                    "this is a fixed-point file, whose weights are rounded; import the float file "
                    "that fann_save writes, and quantize it with nncore");
    else if (!strncmp(text, "FANN_FLO_1.", 11))
        fann_refuse(scanner, NN_ERROR_UNSUPPORTED,
                    "the format of FANN 1 is not supported; load and save the net with FANN 2");
    else if (strncmp(text, "FANN_FLO_2.", 11) != 0)
        fann_refuse(scanner, NN_ERROR_PARSE, "not a FANN net, which starts with FANN_FLO_2");
    scanner->at += strlen(text);
    if (scanner->at != text + scanner->bytes)
        fann_refuse(scanner, NN_ERROR_PARSE, "a zero byte: the file is damaged");
}

/* A key that FANN does not write comes from a variant of it, and may change what the net does. */
static void fann_check_keys(fann_scanner *scanner)
{
    static const char *const known[] = {"num_layers=",
                                        "learning_",
                                        "connection_rate=",
                                        "network_type=",
                                        "shortcut_connections=",
                                        "train",
                                        "cascade_",
                                        "quickprop_",
                                        "rprop_",
                                        "sarprop_",
                                        "adam_",
                                        "bit_fail_limit=",
                                        "layer_sizes=",
                                        "scale_",
                                        "neurons",
                                        "connections"};
    for (const char *at = fann_next_line(scanner->text); *at && scanner->status == NN_OK;
         at = fann_next_line(at)) {
        size_t i = 0;
        while (i < NNI_COUNT(known) && strncmp(at, known[i], strlen(known[i])) != 0)
            i++;
        const size_t length = strcspn(at, "=\r\n");
        if (i < NNI_COUNT(known) || at[length] != '=')
            continue;
        char cause[96] = "unknown setting ";
        (void)nn_format_text(cause + strlen(cause), nni_min(length, 60) + 1, at);
        scanner->at = at;
        fann_refuse(scanner, NN_ERROR_UNSUPPORTED, cause);
    }
}

static void fann_take_layers(fann_scanner *scanner)
{
    nni_fann_file *file = scanner->file;
    file->has_shortcuts = fann_take_switch(scanner, "network_type");
    file->has_shortcuts |= fann_take_switch(scanner, "shortcut_connections");
    const uint32_t count = fann_seek(scanner, "num_layers", 1) ? fann_take_count(scanner) : 0;
    if (count < 2 || count > NN_MAX_LAYERS)
        fann_refuse(scanner, count < 2 ? NN_ERROR_PARSE : NN_ERROR_LIMIT,
                    "a net has 2 to 1024 layers");
    (void)fann_seek(scanner, "layer_sizes", 1);
    for (uint32_t i = 0; i < count && scanner->status == NN_OK; i++) {
        const uint32_t size = fann_take_count(scanner);
        file->layer_starts[i + 1] = file->layer_starts[i] + size;
        if (size <= nni_fann_has_bias(file, i))
            fann_refuse(scanner, NN_ERROR_PARSE, "the layer has no units");
        if (file->layer_starts[i + 1] > NN_MAX_UNITS)
            fann_refuse(scanner, NN_ERROR_LIMIT, "more units than nncore's limit");
    }
    fann_take_line_end(scanner);
    if (scanner->status != NN_OK)
        return;
    file->layer_count = count;
    file->inputs = nni_fann_units(file, 0);
    file->outputs = nni_fann_units(file, count - 1);
}

static void fann_take_scales(fann_scanner *scanner)
{
    static const char *const keys[] = {
        "scale_mean_in",  "scale_deviation_in",  "scale_new_min_in",  "scale_factor_in",
        "scale_mean_out", "scale_deviation_out", "scale_new_min_out", "scale_factor_out"};
    nni_fann_file *file = scanner->file;
    if (!fann_take_switch(scanner, "scale_included"))
        return;
    file->scales =
        fann_allocate(scanner, file->inputs + file->outputs, NNI_FANN_SCALES * sizeof(float));
    for (uint32_t key = 0;
         file->scales && key < NNI_COUNT(keys) && fann_seek(scanner, keys[key], 1); key++) {
        const uint32_t first = key < NNI_FANN_SCALES ? 0 : file->inputs;
        const uint32_t end = key < NNI_FANN_SCALES ? file->inputs : file->inputs + file->outputs;
        for (uint32_t port = first; port < end && scanner->status == NN_OK; port++)
            file->scales[port * NNI_FANN_SCALES + key % NNI_FANN_SCALES] = fann_take_float(scanner);
        fann_take_line_end(scanner);
    }
}

/* Returns the number of connections. */
static uint64_t fann_take_neurons(fann_scanner *scanner)
{
    nni_fann_file *file = scanner->file;
    const uint32_t count = file->layer_starts[file->layer_count];
    uint64_t connections = 0;
    (void)fann_seek(scanner, "neurons", 1);
    file->neurons = fann_allocate(scanner, count, sizeof *file->neurons);
    for (uint32_t i = 0; file->neurons && i < count && scanner->status == NN_OK; i++) {
        nni_fann_neuron *neuron = &file->neurons[i];
        fann_take_mark(scanner, '(');
        neuron->connections = fann_take_count(scanner);
        fann_take_mark(scanner, ',');
        neuron->activation = fann_take_count(scanner);
        fann_take_mark(scanner, ',');
        neuron->steepness = fann_take_float(scanner);
        fann_take_mark(scanner, ')');
        neuron->first_connection = (uint32_t)connections;
        connections += neuron->connections;
    }
    fann_take_line_end(scanner);
    return connections;
}

/* In a fully connected net libfann ignores the stored sources: a neuron's connections come from
 * consecutive neurons, which start at the previous layer, or with shortcuts at the inputs. */
static void fann_take_connections(fann_scanner *scanner, uint64_t count)
{
    nni_fann_file *file = scanner->file;
    const int is_fully_connected =
        fann_seek(scanner, "connection_rate", 0) && fann_take_float(scanner) >= 1;
    (void)fann_seek(scanner, "connections", 1);
    nni_fann_connection *next = file->connections = fann_allocate(scanner, count, sizeof *next);
    for (uint32_t layer = 0; next && layer < file->layer_count; layer++)
        for (uint32_t i = file->layer_starts[layer]; i < file->layer_starts[layer + 1]; i++)
            for (uint32_t k = 0; k < file->neurons[i].connections && scanner->status == NN_OK;
                 k++, next++) {
                fann_take_mark(scanner, '(');
                next->from = fann_take_count(scanner);
                if (is_fully_connected && layer)
                    next->from = (file->has_shortcuts ? 0 : file->layer_starts[layer - 1]) + k;
                if (next->from >= file->layer_starts[layer])
                    fann_refuse(scanner, NN_ERROR_PARSE,
                                "the connection does not come from an earlier layer");
                if (i >= file->layer_starts[layer] + nni_fann_units(file, layer))
                    fann_refuse(scanner, NN_ERROR_PARSE, "the connection leads into a bias");
                fann_take_mark(scanner, ',');
                next->weight = fann_take_float(scanner);
                fann_take_mark(scanner, ')');
            }
    fann_take_line_end(scanner);
}

nn_status nni_fann_parse(nni_fann_file *file, const char *text, size_t bytes)
{
    const size_t mark = strncmp(text, "\xEF\xBB\xBF", 3) ? 0 : 3;
    fann_scanner scanner = {file, text + mark, text + mark, bytes - mark, NN_OK};
    fann_check_version(&scanner);
    fann_check_keys(&scanner);
    fann_take_layers(&scanner);
    fann_take_scales(&scanner);
    fann_take_connections(&scanner, fann_take_neurons(&scanner));
    return scanner.status;
}

#endif
