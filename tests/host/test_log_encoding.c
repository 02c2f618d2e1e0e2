/* Clocks, resampling and records of simulated logs. The signals are smooth functions of the sample
 * index, so the expected resampled values are known. */
#include "support/tables.h"
#include "support/text_buffer.h"

#include <stdio.h>

enum { SAMPLE_COUNT = 400 };

static double get_input(double sample)
{
    return sin(sample / 40);
}

static double get_target(double sample)
{
    return cos(sample / 50);
}

static void append_sample(text_buffer *text, double sample)
{
    append_text(text, "%.7f,%.7f\n", get_input(sample), get_target(sample));
}

/* Frees the text. Returns NULL if encoding fails. */
static nn_dataset *encode_log(text_buffer *text, const nn_dataset *like, nn_error *error)
{
    const char *target = "y";
    const nn_encoding encoding = {
        .size = sizeof encoding, .flags = NN_ENCODE_LOG, .target_count = 1, .targets = &target};
    nn_table *table = table_of(text->text, 0);
    nn_dataset *log = NULL;
    if (like)
        (void)nn_table_encode_like(table, like, NN_ENCODE_LOG, &log, error);
    else
        (void)nn_table_encode(table, &encoding, &log, error);
    nn_table_destroy(table);
    free(text->text);
    *text = (text_buffer){0};
    return log;
}

/* Checks that the log is samples 0, `stride`, 2 `stride`... of the input, and frees it. */
static void check_samples(nn_dataset *log, size_t count, double stride, double period,
                          double tolerance)
{
    if (!log) {
        fail_msg("encoding failed");
        return;
    }
    assert_int_equal(log->inputs, 1);
    assert_string_equal(log->names[0], "u");
    assert_int_equal(log->rows, count);
    assert_near(log->metadata->sample_period, period, 0.03 * period);
    for (size_t row = 0; row < count; row++)
        assert_near(log->x[row], get_input((double)row * stride), tolerance);
    nn_dataset_destroy(log);
}

/* Returns the number of records, and frees the log. */
static size_t count_records(nn_dataset *log)
{
    size_t count = log != NULL;
    for (size_t row = 0; log && row < log->rows; row++)
        count += !is_finite(log->x[row]) && !is_finite(log->target[row]);
    nn_dataset_destroy(log);
    return count;
}

static text_buffer make_even_log(const char *clock_name, double start, double step, double stride)
{
    text_buffer text = {0};
    append_text(&text, "%s,u,y\n", clock_name);
    for (int row = 0; row < SAMPLE_COUNT; row++) {
        append_text(&text, "%.15g,", start + row * step);
        append_sample(&text, row * stride);
    }
    return text;
}

TEST(test_encode_log_finds_clock_and_period_in_seconds)
{
    const struct {
        const char *name;
        double start, step, period;
    } clocks[] = {{"time", 0, 0.5, 0.5},     {"t[ms]", 100, 10, 0.01},  {"TimeUS", 7e6, 250, 25e-5},
                  {"Zeit [min]", 3, 2, 120}, {"wakati", 9, 0.25, 0.25}, {"c", 1.7e12, 20, 0.02},
                  {"Test (Sec)", -1, 2, 2},  {"sample", 1, 1, 0}};
    for (size_t i = 0; i < COUNT(clocks); i++) {
        text_buffer text = make_even_log(clocks[i].name, clocks[i].start, clocks[i].step, 1);
        check_samples(encode_log(&text, NULL, NULL), SAMPLE_COUNT, 1, clocks[i].period, 1e-6);
    }
}

TEST(test_encode_log_restores_lost_and_repeated_samples)
{
    for (uint64_t seed = 0; seed < 20; seed++) {
        nn_random random;
        nn_random_seed(&random, seed);
        text_buffer text = {0};
        append_text(&text, "k,u,y\n");
        for (int sample = 0, lost_count = 0; sample < SAMPLE_COUNT; sample++) {
            const int may_lose = sample && sample < SAMPLE_COUNT - 1 && lost_count < 6;
            const int is_lost = may_lose && nn_random_below(&random, 100) < 2 * seed;
            const double time = 0.1 * sample + 0.003 * nn_random_uniform(&random);
            lost_count = is_lost ? lost_count + 1 : 0;
            for (int copy = is_lost ? 0 : 1 + (nn_random_below(&random, 40) < seed % 8); copy;
                 copy--) {
                append_text(&text, "%.4f,", time);
                append_sample(&text, sample);
            }
        }
        check_samples(encode_log(&text, NULL, NULL), SAMPLE_COUNT, 1, 0.1, 5e-3);
    }
}

TEST(test_encode_log_keeps_rows_of_coarse_timestamps)
{
    const double periods[] = {0.1, 0.25, 0.67, 1.1, 2.4};
    for (size_t i = 0; i < COUNT(periods); i++) {
        text_buffer text = {0};
        append_text(&text, "time,u,y\n");
        for (int sample = 0; sample < SAMPLE_COUNT; sample++) {
            append_text(&text, "%d,", (int)(sample * periods[i]));
            append_sample(&text, sample);
        }
        check_samples(encode_log(&text, NULL, NULL), SAMPLE_COUNT, 1, periods[i], 1e-6);
    }
}

TEST(test_encode_log_resamples_uneven_steps)
{
    nn_random random;
    nn_random_seed(&random, 1);
    text_buffer text = {0};
    append_text(&text, "time,u,y\n");
    double time = 0;
    for (int row = 0; row < SAMPLE_COUNT; row++) {
        append_text(&text, "%.6f,", time);
        append_sample(&text, time);
        time += 1 + 0.6 * nn_random_uniform(&random);
    }
    nn_dataset *log = encode_log(&text, NULL, NULL);
    assert_non_null(log);
    assert_in_range(log->rows, 360, 440);
    check_samples(log, log->rows, log->metadata->sample_period, 1, 1e-3);
}

TEST(test_encode_log_refuses_timing_that_cannot_be_resampled)
{
    nn_random random;
    nn_random_seed(&random, 1);
    text_buffer two_rates = {0}, white_input = {0}, reversed = make_even_log("time", 500, -1, 1);
    append_text(&two_rates, "time,u,y\n");
    append_text(&white_input, "time,u,y\n");
    for (int row = 0; row < SAMPLE_COUNT; row++) {
        append_text(&two_rates, "%.2f,", row < 150 ? 0.01 * row : row - 148.0);
        append_sample(&two_rates, row);
        if (nn_random_below(&random, 4))
            append_text(&white_input, "%d,%.4f,%.4f\n", row, nn_random_normal(&random),
                        get_target(row));
    }
    nn_error error;
    assert_null(encode_log(&two_rates, NULL, &error));
    assert_holds(error.message, "not evenly spaced");
    assert_null(encode_log(&white_input, NULL, &error));
    assert_holds(error.message, "too fast to interpolate");
    assert_null(encode_log(&reversed, NULL, &error));
    assert_holds(error.message, "backwards");
}

TEST(test_encode_log_refuses_newest_row_first)
{
    static const char *const names[] = {"time", "logged", "czas"};
    static const double origins[] = {1000, 1.7e9, 500};
    for (size_t i = 0; i < COUNT(names); i++) {
        text_buffer text = {0};
        nn_error error;
        append_text(&text, "%s,u,y\n", names[i]);
        for (int row = 0; row < SAMPLE_COUNT; row++) {
            append_text(&text, "%.1f,", origins[i] - 0.5 * row);
            append_sample(&text, row);
        }
        assert_null(encode_log(&text, NULL, &error));
        assert_holds(error.message, "backwards");
    }
}

TEST(test_encode_like_resamples_or_refuses_other_period)
{
    text_buffer text = make_even_log("time_s", 0, 1, 1);
    nn_dataset *first = encode_log(&text, NULL, NULL);
    nn_error error;
    text = make_even_log("time_ms", 5000, 250, 0.25);
    check_samples(encode_log(&text, first, NULL), SAMPLE_COUNT / 4, 1, 1, 1e-6);
    text = make_even_log("time_s", 0, 2, 2);
    check_samples(encode_log(&text, first, NULL), 2 * SAMPLE_COUNT - 1, 1, 1, 1e-3);
    text = make_even_log("time_s", 0, 10, 10);
    assert_null(encode_log(&text, first, &error));
    assert_holds(error.message, "the sample period is 10 s, and it was 1 s in training");
    text = make_even_log("wakati", 0, 0.5, 1);
    assert_null(encode_log(&text, first, &error));
    assert_holds(error.message, "states no unit");
    nn_dataset_destroy(first);
}

TEST(test_encode_log_splits_at_gaps_of_dates)
{
    const char *const texts[] = {
        "at,u,y\n23:59:58,1,2\n23:59:59,3,1\n00:00:00,2,5\n00:10:00,2,4\n",
        "at,u,y\n2024-03-01T10:00:00.1,1,2\n2024-03-01T10:00:00.2,3,1\n"
        "2024-03-01T10:00:09.9,2,5\n2024-03-01T10:00:10.0,2,4\n",
        "day,at,u,y\n2024-03-01,23:58,1,2\n2024-03-01,23:59,3,1\n2024-03-02,00:00,2,5\n"
        "2024-03-03,00:01,2,4\n"};
    for (size_t i = 0; i < COUNT(texts); i++) {
        text_buffer text = {0};
        append_text(&text, "%s", texts[i]);
        nn_dataset *log = encode_log(&text, NULL, NULL);
        assert_true(log && log->rows == 5 && log->inputs == 1);
        assert_int_equal(count_records(log), 2);
    }
}

/* Three runs of 50 rows. With `is_continuous`, they are one recording. */
static text_buffer make_runs(const char *header, const char *const labels[3], const char *separator,
                             int is_continuous)
{
    text_buffer text = {0};
    append_text(&text, "%su,y\n", header);
    for (int row = 0; row < 150; row++) {
        append_text(&text, "%s%s", row && row % 50 == 0 ? separator : "",
                    labels ? labels[row / 50] : "");
        if (!labels && *header)
            append_text(&text, "%d,", row);
        append_sample(&text, is_continuous ? row : row + row / 50 * 60);
    }
    return text;
}

TEST(test_encode_log_splits_at_separator_lines)
{
    const char *const separators[] = {"\n", ",\n", "NaN,NaN\n", "u,y\n"};
    for (size_t i = 0; i < COUNT(separators); i++) {
        text_buffer text = make_runs("", NULL, separators[i], 0);
        assert_int_equal(count_records(encode_log(&text, NULL, NULL)), 3);
    }
    text_buffer text = make_runs("time,", NULL, ",,\n", 1);
    check_samples(encode_log(&text, NULL, NULL), 150, 1, 1, 1e-6);
}

TEST(test_encode_log_finds_run_column)
{
    const char *const numbers[] = {"1,", "2,", "3,"}, *const words[] = {"a,", "b,", "c,"};
    text_buffer text = make_runs("run,", numbers, "", 1);
    nn_dataset *log = encode_log(&text, NULL, NULL);
    assert_true(log && log->inputs == 1 && !strcmp(log->metadata->run_column, "run"));
    assert_int_equal(count_records(log), 3);
    text = make_runs("operator,", words, "", 0);
    assert_int_equal(count_records(encode_log(&text, NULL, NULL)), 3);
    text = make_runs("gear,", numbers, "", 1);
    log = encode_log(&text, NULL, NULL);
    assert_true(log && log->inputs == 2);
    assert_int_equal(count_records(log), 1);
    nn_error error;
    text = make_runs("gear,", numbers, "", 0);
    assert_null(encode_log(&text, NULL, &error));
    assert_holds(error.message, "--run or --inputs");
}

TEST(test_encode_log_series_has_no_inputs)
{
    text_buffer text = {0};
    append_text(&text, "time,y\n");
    for (int row = 0; row < 40; row++)
        append_text(&text, "%d,%.5f\n", 2 * row, sin(row));
    nn_dataset *log = encode_log(&text, NULL, NULL);
    assert_true(log && log->inputs == 0 && log->outputs == 1 && log->rows == 40);
    assert_true(log && log->period == 2);
    nn_dataset_destroy(log);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_encode_log_finds_clock_and_period_in_seconds),
        cmocka_unit_test(test_encode_log_restores_lost_and_repeated_samples),
        cmocka_unit_test(test_encode_log_keeps_rows_of_coarse_timestamps),
        cmocka_unit_test(test_encode_log_resamples_uneven_steps),
        cmocka_unit_test(test_encode_log_refuses_timing_that_cannot_be_resampled),
        cmocka_unit_test(test_encode_log_refuses_newest_row_first),
        cmocka_unit_test(test_encode_like_resamples_or_refuses_other_period),
        cmocka_unit_test(test_encode_log_splits_at_gaps_of_dates),
        cmocka_unit_test(test_encode_log_splits_at_separator_lines),
        cmocka_unit_test(test_encode_log_finds_run_column),
        cmocka_unit_test(test_encode_log_series_has_no_inputs),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
