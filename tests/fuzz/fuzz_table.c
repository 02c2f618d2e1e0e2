/* Any bytes are a table or an error with a message. A stream gives the rows of a whole read, and
 * a table encodes again with the ports that it gave. */
#include <nncore/nncore.h>

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void require(int condition)
{
    if (!condition)
        abort();
}

static void require_plain(const char *text)
{
    require(*text);
    for (; *text; text++)
        require((unsigned char)*text >= ' ');
}

static size_t count_streamed_rows(const nn_source *source)
{
    nn_table *table;
    size_t rows = 0;
    require(nn_table_open(&table, source, NULL) == NN_OK);
    while (nn_table_rows(table)) {
        rows += nn_table_rows(table);
        if (nn_table_next(table, NULL) != NN_OK)
            break;
    }
    nn_table_destroy(table);
    return rows;
}

static void encode_twice(nn_table *table, uint32_t flags, uint32_t targets)
{
    const char *const target = "2";
    const nn_encoding encoding = {
        .size = sizeof encoding, .flags = flags, .target_count = targets, .targets = &target};
    nn_dataset *first = NULL, *second = NULL;
    nn_error error = {0};
    if (nn_table_encode(table, &encoding, &first, &error) != NN_OK) {
        require_plain(error.message);
        return;
    }
    require(nn_table_encode_like(table, first, NN_ENCODE_CONSUME | (flags & NN_ENCODE_LOG), &second,
                                 NULL) == NN_OK);
    require(second->rows == first->rows && second->empty == first->empty);
    for (uint32_t i = 0; i < first->inputs + first->outputs; i++)
        require(second->columns[i] == first->columns[i]);
    nn_dataset_destroy(first);
    nn_dataset_destroy(second);
}

/* A model with a numeric input "a", a categorical input "k" and a target "b". */
static const nn_net *get_model(void)
{
    static nn_net *net;
    const nn_layer layers[] = {{.units = 3}, {.units = 1}};
    const char *const names[] = {"a", "k", "k", "b"}, *const categories[] = {NULL, "NA", "x", NULL};
    const nn_net_spec spec = {.size = sizeof spec,
                              .layer_count = 2,
                              .layers = layers,
                              .names = names,
                              .categories = categories};
    require(net || nn_net_create(&net, &spec) == NN_OK);
    return net;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const uint32_t header = size % 16 < 2 ? 1u << size % 16 : 0;
    const char *const missing[] = {"ERR", "-1"};
    const nn_source source = {.size = sizeof source,
                              .flags = header | NN_SOURCE_LAZY,
                              .data = data,
                              .bytes = size,
                              .header_line = size % 16 == 2 ? 2 : 0,
                              .missing_count = size % 7 ? 0 : 2,
                              .missing = missing,
                              .model = size % 4 == 3 ? get_model() : NULL};
    nn_table *table;
    nn_error error = {0};
    if (nn_table_read(&table, &source, &error) != NN_OK) {
        require_plain(error.message);
        return 0;
    }
    /* A row labelled as a total is told from data by the labels in its own batch. */
    require(nn_table_rows(table) * nn_table_columns(table) > 1000 ||
            count_streamed_rows(&source) == nn_table_rows(table));
    encode_twice(table,
                 size % 5 > 2 ? 0
                 : size % 5   ? NN_ENCODE_LOG
                              : NN_ENCODE_CLASSIFY,
                 size % 3 != 0);
    for (uint32_t i = 0; nn_table_remark(table, i); i++)
        require_plain(nn_table_remark(table, i));
    nn_table_destroy(table);
    return 0;
}
