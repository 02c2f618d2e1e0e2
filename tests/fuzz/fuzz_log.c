/* A dynamic model gives one row for each row of any table, or an error with a message. */
#include <nncore/nncore.h>

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void require(int condition)
{
    if (!condition)
        abort();
}

static nn_net *create_lag_net(double sample_period)
{
    const nn_layer layers[] = {{.units = 1}, {.units = 1}};
    const nn_link links[] = {{0, 1, 0, 0}, {1, 1, 1, 0}};
    const char *const names[] = {"u", "y"};
    const nn_net_spec spec = {.size = sizeof spec,
                              .layer_count = 2,
                              .link_count = 2,
                              .layers = layers,
                              .links = links,
                              .names = names};
    const float parameters[] = {0.5f, 0.5f, 0};
    const nn_port port = {.spread = 1, .min = -1, .max = 1};
    const nn_net_metadata metadata = {
        .size = sizeof metadata, .sample_period = sample_period, .time_column = "t"};
    nn_net *plain = NULL, *net = NULL;
    require(nn_net_create(&plain, &spec) == NN_OK &&
            nn_net_set_params(plain, parameters, 3) == NN_OK &&
            nn_net_set_port(plain, 0, &port) == NN_OK &&
            nn_net_create_with_metadata(&net, plain, &metadata) == NN_OK);
    nn_net_destroy(plain);
    return net;
}

static void predict_table(nn_table *table, nn_net *net)
{
    nn_predictor *predictor;
    const nn_prediction *prediction;
    nn_error error = {0};
    nn_status status;
    size_t row_count = 0;
    require(nn_predictor_create(&predictor, table, net, NULL, NULL) == NN_OK);
    while ((status = nn_predictor_next(predictor, &prediction, &error)) == NN_OK &&
           prediction->rows)
        for (size_t row = 0; row < prediction->rows; row++)
            require(prediction->lines[row] == nn_table_line(table, row_count++));
    require(status == NN_OK ? row_count == nn_table_rows(table) : error.message[0] != 0);
    nn_predictor_destroy(predictor);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    nn_net *net = create_lag_net(0.7 * (double)(size % 3));
    const nn_source source = {
        .size = sizeof source, .flags = NN_SOURCE_LAZY, .data = data, .bytes = size, .model = net};
    nn_table *table;
    if (nn_table_read(&table, &source, NULL) == NN_OK) {
        nn_test_report report = {.size = sizeof report};
        const char *const target = "y";
        const nn_encoding encoding = {.size = sizeof encoding,
                                      .flags = NN_ENCODE_OFFSETS | (size % 2 ? NN_ENCODE_LOG : 0),
                                      .target_count = 1,
                                      .targets = &target};
        nn_dataset *dataset = NULL;
        predict_table(table, net);
        if (nn_table_test(table, net, NULL, &report, NULL) == NN_OK)
            require(report.rows > 0 && report.rows <= nn_table_rows(table));
        if (nn_table_encode(table, &encoding, &dataset, NULL) == NN_OK)
            require(dataset->outputs > 0);
        nn_dataset_destroy(dataset);
        nn_table_destroy(table);
    }
    nn_net_destroy(net);
    return 0;
}
