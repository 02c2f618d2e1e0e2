/* From a table to a tested model. The simulated oscillator varies by 0.1 Hz around 10 MHz, which
 * float32 cannot resolve, so the model stores a float64 offset. */
#include <nncore/nncore.h>

#include <stdio.h>

static nn_status fit_table(nn_table *table, nn_net **net, nn_error *error)
{
    const char *target = "temperature";
    const nn_encoding encoding = {
        .size = sizeof encoding, .flags = NN_ENCODE_OFFSETS, .target_count = 1, .targets = &target};
    nn_dataset *data = NULL;
    nn_status status = nn_table_encode(table, &encoding, &data, error);
    if (status != NN_OK)
        return status;
    const nn_fit_config config = {
        .size = sizeof config, .names = data->names, .categories = data->categories};
    nn_net *fitted = NULL;
    status = nn_fit(&fitted, data->x, data->inputs, data->target, data->outputs, data->rows,
                    &config, NULL, error);
    if (status == NN_OK)
        status = nn_net_create_with_metadata(net, fitted, data->metadata);
    nn_net_destroy(fitted);
    nn_dataset_destroy(data);
    return status;
}

int main(void)
{
    enum { ROW_COUNT = 100 };
    static char text[32 * (ROW_COUNT + 1)];
    int length = sprintf(text, "frequency,temperature\nHz,C\n");
    for (int row = 0; row < ROW_COUNT; row++) {
        const double deviation = 0.001 * (row * 37 % ROW_COUNT);
        length += sprintf(text + length, "%.3f,%.2f\n", 1e7 + deviation, 25 + 50 * deviation);
    }
    const nn_source source = {.size = sizeof source, .data = text, .bytes = (size_t)length};
    nn_test_report report = {.size = sizeof report};
    nn_table *table = NULL;
    nn_net *net = NULL;
    nn_error error = {0};
    nn_status status = nn_table_read(&table, &source, &error);
    if (status == NN_OK)
        status = fit_table(table, &net, &error);
    if (status == NN_OK)
        status = nn_table_test(table, net, NULL, &report, &error);
    if (status == NN_OK)
        printf("RMSE %.3g on %d rows\n", (double)report.score.rmse, (int)report.rows);
    else
        puts(error.message);
    nn_net_destroy(net);
    nn_table_destroy(table);
    return status != NN_OK || report.score.rmse > 0.01f;
}
