/* The cleaning of records in nn_fit_dynamic(): outliers, gaps and short records. */
#include "host/dynamic_records.h"
#include "support/plants.h"
#include "support/testing.h"

#define ROW_COUNT 800
#define SEED_COUNT 4

/* One input and one output. */
typedef struct test_log {
    float x[ROW_COUNT], y[ROW_COUNT];
    nn_random random;
} test_log;

static test_log generate_steps(uint64_t seed, size_t hold_rows)
{
    test_log log = {0};
    nn_random_seed(&log.random, seed);
    for (size_t row = 0; row < ROW_COUNT; row++)
        log.x[row] = row % hold_rows ? log.x[row - 1] : (nn_random_uniform(&log.random) + 1) / 2;
    return log;
}

static void simulate_lag(test_log *log, float pole, size_t delay, float gain, float noise)
{
    float level = log->x[0];
    for (size_t row = 0; row < ROW_COUNT; row++) {
        level = pole * level + (1 - pole) * log->x[row > delay ? row - delay : 0];
        log->y[row] = gain * level + noise * nn_random_normal(&log->random);
    }
}

static test_log generate_lag_log(uint64_t seed)
{
    test_log log = generate_steps(seed, 20);
    simulate_lag(&log, 0.9f, 1, 1, 0.005f);
    return log;
}

static void fill_rows(float *values, size_t begin, size_t end, float value)
{
    for (size_t row = begin; row < end; row++)
        values[row] = value;
}

/* Returns the counts; the cleaned records are freed. */
static nni_records clean_record(nn_record record, uint32_t inputs, uint32_t outputs)
{
    nni_records logs = {.records = &record, .count = 1, .inputs = inputs, .outputs = outputs};
    assert_ok(nni_clean_records(&logs, NULL));
    free(logs.storage);
    logs.records = logs.storage = NULL;
    return logs;
}

static nni_records clean_log(const test_log *log)
{
    return clean_record((nn_record){log->x, log->y, ROW_COUNT}, 1, 1);
}

static uint32_t count_invalid_series_cells(const test_log *log)
{
    return clean_record((nn_record){NULL, log->y, ROW_COUNT}, 0, 1).invalid_cells;
}

TEST(test_clean_records_clean_plants_unchanged)
{
    for (size_t p = 0; plant_at(p); p++)
        for (uint64_t seed = 1; seed <= SEED_COUNT; seed++) {
            const simulated_plant *plant = plant_at(p);
            nn_record record = simulate_plant(plant, 150 * (size_t)seed, seed);
            const nni_records logs = clean_record(record, plant->inputs, plant->outputs);
            assert_int_equal(logs.missing_cells + logs.invalid_cells + logs.skipped_rows, 0);
            free_record(&record);
        }
}

TEST(test_clean_records_sentinels_in_any_plant)
{
    static const float sentinels[] = {-9999, 65535, 999, -1234.5f, 3e38f};
    static const size_t bursts[][2] = {{0, 1}, {77, 78}, {200, 203}, {350, 420}, {599, 600}};
    for (size_t p = 0; plant_at(p); p++) {
        const simulated_plant *plant = plant_at(p);
        /* Bit 0 selects the last output, and bit 1 the last input. */
        for (uint32_t mask = 1; mask <= (plant->inputs ? 3u : 1u); mask++) {
            nn_record record = simulate_plant(plant, 600, mask);
            const float sentinel = sentinels[(p + mask) % COUNT(sentinels)];
            uint32_t expected = 0;
            for (size_t b = 0; b < COUNT(bursts); b++)
                for (size_t row = bursts[b][0]; row < bursts[b][1]; row++) {
                    if (mask & 1)
                        ((float *)record.y)[(row + 1) * plant->outputs - 1] = sentinel;
                    if (mask & 2)
                        ((float *)record.x)[(row + 1) * plant->inputs - 1] = sentinel;
                    expected += mask == 3 ? 2u : 1u;
                }
            assert_int_equal(clean_record(record, plant->inputs, plant->outputs).invalid_cells,
                             expected);
            free_record(&record);
        }
    }
}

TEST(test_clean_records_bursts_of_arbitrary_values)
{
    for (uint64_t seed = 0; seed < 2 * SEED_COUNT; seed++) {
        test_log log = generate_lag_log(seed);
        float *values = seed % 2 ? log.x : log.y;
        for (size_t row = 300; row < 306; row++)
            values[row] =
                (row % 3 ? 1.0f : -1.0f) * powf(10, 3.5f + 2 * nn_random_uniform(&log.random));
        values[500] *= 1000;
        assert_int_equal(clean_log(&log).invalid_cells, 7);
    }
}

TEST(test_clean_records_dropouts_within_range)
{
    for (uint64_t seed = 0; seed < 2 * SEED_COUNT; seed++) {
        test_log log = generate_lag_log(seed);
        float *values = seed % 2 ? log.x : log.y;
        uint32_t expected = 0;
        for (size_t row = 55; row < ROW_COUNT - 40; row += 60)
            if (values[row] > 0.4f) {
                values[row] = 0;
                expected++;
            }
        assert_int_equal(clean_log(&log).invalid_cells, expected);
    }
}

TEST(test_clean_records_input_pulse_with_response)
{
    static const float poles[] = {0, 0.5f, 0.99f}, baselines[] = {0, 1};
    for (size_t i = 0; i < 4 * COUNT(poles) * COUNT(baselines); i++) {
        test_log log = generate_steps(i, 20);
        for (size_t row = 0; row < ROW_COUNT; row++)
            log.x[row] *= baselines[i / 4 % 2];
        log.x[205] = 999;
        log.x[510] = i % 2 ? 999 : log.x[510];
        simulate_lag(&log, poles[i / 8], i / 2 % 2 ? 30 : 1, 0.05f, 0.002f);
        assert_int_equal(clean_log(&log).invalid_cells, 0);
    }
}

TEST(test_clean_records_sentinel_beside_real_extremes)
{
    for (uint64_t seed = 0; seed < SEED_COUNT; seed++) {
        test_log log = generate_steps(seed, 20);
        fill_rows(log.x, 300, 360, -40);
        log.x[600] = 50;
        simulate_lag(&log, 0.8f, 1, 1, 0.01f);
        assert_int_equal(clean_log(&log).invalid_cells, 0);
        log.x[330] = log.y[345] = log.x[700] = -9999;
        assert_int_equal(clean_log(&log).invalid_cells, 3);
    }
}

TEST(test_clean_records_nonlinear_response)
{
    for (uint64_t seed = 0; seed < SEED_COUNT; seed++) {
        test_log log = generate_steps(seed, 1);
        for (size_t row = 2; row < ROW_COUNT; row++)
            log.y[row] = log.x[row - 2] > 0.98f ? 10 + log.x[row - 1] : log.x[row - 2];
        assert_int_equal(clean_log(&log).invalid_cells, 0);

        log = generate_lag_log(seed);
        for (size_t row = 0; row < ROW_COUNT; row++)
            log.y[row] = log.x[row] < 0.15f && row >= 20 && row < 780 ? 0 : 5 + log.y[row];
        assert_int_equal(clean_log(&log).invalid_cells, 0);
    }
}

TEST(test_clean_records_continuous_peak)
{
    for (uint64_t seed = 0; seed < SEED_COUNT; seed++) {
        test_log log = generate_lag_log(seed);
        for (size_t row = 0; row < 40; row++) {
            log.y[row] += 20 * powf(0.6f, (float)row);
            log.y[200 + row] += 20 * powf(0.5f, (float)row);
            log.y[500 + row] += 10 * expf(-powf((float)row - 20.3f, 2) / 6);
        }
        assert_int_equal(clean_log(&log).invalid_cells, 0);
        for (size_t row = 0; row < ROW_COUNT; row++)
            log.y[row] = fminf(1500 * log.y[row], 999);
        assert_int_equal(clean_log(&log).invalid_cells, 0);
    }
}

TEST(test_clean_records_recurring_peaks_in_series)
{
    test_log log = generate_steps(1, 1);
    for (size_t row = 0; row < ROW_COUNT; row++)
        log.y[row] = (row % 24 ? 10.0f : 15.0f) + 0.1f * nn_random_normal(&log.random);
    assert_int_equal(count_invalid_series_cells(&log), 0);
    for (size_t row = 0; row < ROW_COUNT; row++)
        log.y[row] = log.x[row] < 0.1f ? 50 * log.x[row] : 0;
    assert_int_equal(count_invalid_series_cells(&log), 0);
}

TEST(test_clean_records_gap_limit_follows_smoothness)
{
    test_log log = generate_steps(1, 1);
    simulate_lag(&log, 0.9f, 1, 1, 0.005f);
    fill_rows(log.x, 400, 410, not_a_number());
    nni_records logs = clean_log(&log);
    assert_int_equal(logs.count, 2);
    assert_int_equal(logs.skipped_rows, 10);

    for (size_t row = 0; row < ROW_COUNT; row++)
        log.x[row] = sinf((float)row / 50);
    simulate_lag(&log, 0.9f, 1, 1, 0.005f);
    fill_rows(log.x, 400, 410, not_a_number());
    logs = clean_log(&log);
    assert_int_equal(logs.count, 1);
    assert_int_equal(logs.missing_cells, 10);
    fill_rows(log.y, 500, 700, not_a_number());
    assert_int_equal(clean_log(&log).skipped_rows, 200);
}

TEST(test_clean_records_empty_row_cuts)
{
    test_log log = generate_lag_log(1);
    log.x[300] = log.y[300] = log.x[306] = log.y[306] = not_a_number();
    const nni_records logs = clean_log(&log);
    assert_int_equal(logs.count, 2);
    assert_int_equal(logs.skipped_records, 1);
    assert_int_equal(logs.skipped_rows, 5);
}

/* Any mixture of gaps and outliers gives finite inputs, or NN_ERROR_DATA. */
TEST(test_clean_records_random_corruption)
{
    nn_random random;
    nn_random_seed(&random, 1);
    for (int trial = 0; trial < 400; trial++) {
        const uint32_t inputs = nn_random_below(&random, 3),
                       outputs = 1 + nn_random_below(&random, 2);
        const size_t rows = 30 + nn_random_below(&random, 150), cells = rows * (inputs + outputs);
        const float replacements[] = {not_a_number(), 0, 999, -3e38f, 3e38f, 1e-40f};
        float *values = random_floats(&random, cells, (float)(trial % 3));
        for (uint32_t burst = nn_random_below(&random, 30); burst > 0; burst--) {
            const size_t begin = nn_random_below(&random, (uint32_t)cells);
            const size_t end = begin + 1 + nn_random_below(&random, trial % 2 ? 2 : 30);
            fill_rows(values, begin, end < cells ? end : cells,
                      replacements[nn_random_below(&random, COUNT(replacements))]);
        }
        const nn_record record = {values + rows * outputs, values, rows};
        nni_records logs = {.records = &record, .count = 1, .inputs = inputs, .outputs = outputs};
        const nn_status status = nni_clean_records(&logs, NULL);
        assert_true(status == NN_OK || status == NN_ERROR_DATA);
        for (size_t r = 0; status == NN_OK && r < logs.count; r++)
            for (size_t i = 0; i < logs.records[r].rows * inputs; i++)
                assert_true(is_finite(logs.records[r].x[i]));
        free(logs.storage);
        free(values);
    }
}

/* Fits a linear model, and returns its simulation error on `test`. */
static float measure_fit(const nn_record *records, size_t count, const nn_record *test,
                         uint32_t width, nn_dynamic_report *report)
{
    const nn_dynamic_config config = {.size = sizeof config, .flags = NN_DYNAMIC_LINEAR};
    nn_dynamic_errors errors = {.size = sizeof errors};
    nn_net *net;
    *report = (nn_dynamic_report){.size = sizeof *report};
    assert_ok(nn_fit_dynamic(&net, records, count, width, width, &config, report, NULL));
    assert_ok(nn_net_test_dynamic(net, test, nn_net_warmup(net), &errors));
    nn_net_destroy(net);
    return errors.free_run;
}

TEST(test_fit_dynamic_sentinels_and_short_records)
{
    test_log log = generate_lag_log(1);
    const test_log test = generate_lag_log(2);
    log.y[0] = log.y[150] = log.y[151] = log.x[410] = -9999;
    log.y[600] = not_a_number();
    const nn_record records[] = {{test.x, test.y, 11}, {log.x, log.y, ROW_COUNT}, {NULL, NULL, 0}};
    nn_dynamic_report report;
    assert_near(measure_fit(records, 3, &(nn_record){test.x, test.y, ROW_COUNT}, 1, &report), 0.005,
                0.001);
    assert_near(report.error, 0.005, 0.001);
    assert_int_equal(report.invalid_cells, 4);
    assert_int_equal(report.glitches, 4);
    assert_int_equal(report.skipped_records, 2);
    assert_int_equal(report.skipped_rows, 11 + 1);
}

static void generate_coupled_log(uint64_t seed, float *x, float *y)
{
    const test_log first = generate_steps(seed, 15), second = generate_steps(seed + 100, 23);
    nn_random random = first.random;
    float levels[2] = {0.5f, 0.5f};
    for (size_t row = 0; row < ROW_COUNT; row++) {
        x[2 * row] = first.x[row];
        x[2 * row + 1] = second.x[row];
        for (size_t j = 0; j < 2; j++)
            y[2 * row + j] = levels[j] + 0.003f * nn_random_normal(&random);
        levels[0] += 0.2f * (first.x[row] - levels[0]) + 0.1f * (levels[1] - levels[0]);
        levels[1] += 0.1f * (second.x[row] - levels[1]) + 0.05f * (levels[0] - levels[1]);
    }
}

TEST(test_fit_dynamic_incomplete_output)
{
    static float x[2][2 * ROW_COUNT], y[2][2 * ROW_COUNT];
    generate_coupled_log(2, x[1], y[1]);
    for (int pattern = 0; pattern < 3; pattern++) {
        generate_coupled_log(1, x[0], y[0]);
        uint32_t missing_count = 0;
        for (size_t row = 0; row < ROW_COUNT; row++)
            if (pattern == 0 ? row % 10 != 0 : pattern == 1 ? row < 500 : row > 200 && row < 650) {
                y[0][2 * row + 1] = not_a_number();
                missing_count++;
            }
        nn_dynamic_report report;
        assert_near(measure_fit(&(nn_record){x[0], y[0], ROW_COUNT}, 1,
                                &(nn_record){x[1], y[1], ROW_COUNT}, 2, &report),
                    0.003, 0.001);
        assert_int_equal(report.skipped_rows, 0);
        assert_int_equal(report.glitches, missing_count);
    }
}

TEST(test_fit_dynamic_output_without_samples)
{
    static float x[2 * ROW_COUNT], y[2 * ROW_COUNT];
    nn_net *net = NULL;
    nn_error error;
    generate_coupled_log(1, x, y);
    for (size_t row = 0; row < ROW_COUNT; row++)
        y[2 * row + 1] = not_a_number();
    assert_int_equal(
        nn_fit_dynamic(&net, &(nn_record){x, y, ROW_COUNT}, 1, 2, 2, NULL, NULL, &error),
        NN_ERROR_DATA);
    assert_non_null(strstr(error.message, "output 2 has 0 valid samples"));
}

TEST(test_get_verdict_text_each_case)
{
    nn_dynamic_report report = {.size = sizeof report, .error = 1, .constant_error = 100};
    nn_dynamic_errors errors = {.size = sizeof errors, .free_run = 5, .constant = 100, .rows = 9};
    assert_non_null(strstr(nn_dynamic_get_verdict_text(&report, NULL), "linear model was kept"));
    report.members = 3;
    assert_non_null(strstr(nn_dynamic_get_verdict_text(&report, NULL), "better than a linear"));
    assert_non_null(strstr(nn_dynamic_get_verdict_text(&report, &errors), "holds"));
    errors.free_run = 20;
    assert_non_null(strstr(nn_dynamic_get_verdict_text(&report, &errors), "much worse"));
    errors.free_run = 99;
    assert_non_null(strstr(nn_dynamic_get_verdict_text(&report, &errors), "On the validation"));
    report.error = 99;
    assert_non_null(strstr(nn_dynamic_get_verdict_text(&report, NULL), "no better"));
    assert_null(nn_dynamic_get_verdict_text(NULL, &errors));
    errors.size = 0;
    assert_null(nn_dynamic_get_verdict_text(&report, &errors));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_clean_records_clean_plants_unchanged),
        cmocka_unit_test(test_clean_records_sentinels_in_any_plant),
        cmocka_unit_test(test_clean_records_bursts_of_arbitrary_values),
        cmocka_unit_test(test_clean_records_dropouts_within_range),
        cmocka_unit_test(test_clean_records_input_pulse_with_response),
        cmocka_unit_test(test_clean_records_sentinel_beside_real_extremes),
        cmocka_unit_test(test_clean_records_nonlinear_response),
        cmocka_unit_test(test_clean_records_continuous_peak),
        cmocka_unit_test(test_clean_records_recurring_peaks_in_series),
        cmocka_unit_test(test_clean_records_gap_limit_follows_smoothness),
        cmocka_unit_test(test_clean_records_empty_row_cuts),
        cmocka_unit_test(test_clean_records_random_corruption),
        cmocka_unit_test(test_fit_dynamic_sentinels_and_short_records),
        cmocka_unit_test(test_fit_dynamic_incomplete_output),
        cmocka_unit_test(test_fit_dynamic_output_without_samples),
        cmocka_unit_test(test_get_verdict_text_each_case),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
