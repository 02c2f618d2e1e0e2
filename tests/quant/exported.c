/* Exported models give the outputs that they gave in the library, in the user's units. */
#include "board.h"
#include "chain.h"
#include "known.h"
#include "named.h"
#include "named_integer.h"
#include "offset.h"
#include "offset_integer.h"
#include "offset_plant.h"
#include "plant.h"

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))

static int near(float actual, float expected)
{
    const float error = (actual - expected) / expected;
    return error < 1e-5f && error > -1e-5f;
}

static int same_text(const char *a, const char *b)
{
    for (; *a && *a == *b; a++)
        b++;
    return *a == *b;
}

static void check_rows(nn_status (*predict)(const float *, float *), const float *x, size_t inputs,
                       const float *expected, size_t outputs, size_t rows)
{
    for (size_t row = 0; row < rows; row++) {
        float y[3];
        CHECK(!predict(x + row * inputs, y));
        for (size_t j = 0; j < outputs; j++)
            CHECK(near(y[j], expected[row * outputs + j]));
    }
}

static void check_names(void)
{
    for (uint32_t i = 0; i < NAMED_INPUTS; i++) {
        CHECK(same_text(named_input_names[i], nn_net_port_name(named_net(), i)));
        CHECK(same_text(named_input_names[i], nn_quant_port_name(named_integer_quant(), i)));
    }
    CHECK(same_text(named_input_names[NAMED_INPUT_TEMP_C], "Temp (\302\260C)"));
    CHECK(same_text(named_input_categories[NAMED_INPUT_SITE_SOUTH], "south"));
    CHECK(same_text(named_input_names[NAMED_INPUT5_X], "X"));
    CHECK(!named_input_categories[0] && !named_output_names[1]);
    CHECK(same_text(named_labels[2], "\0331"));
}

/* The model's own outputs stand in for measurements, so they must give back its state. */
static void check_dynamic(const float *x, const float *measured, size_t rows)
{
    float y = 0;
    check_rows(plant_step, x, PLANT_INPUTS, measured, 1, rows);
    CHECK(!plant_reset());
    check_rows(plant_predict, x, PLANT_INPUTS, measured, 1, rows);
    CHECK(!plant_set_history(x, measured, rows - 4));
    for (size_t row = rows - 4; row < rows - 1; row++) {
        CHECK(!plant_observe(x + row * PLANT_INPUTS, measured + row, &y));
        CHECK(near(y, measured[row]));
    }
    check_rows(plant_step, x + (rows - 1) * PLANT_INPUTS, PLANT_INPUTS, measured + rows - 1, 1, 1);
}

/* `x` and `expected` are relative to the offsets. */
static void check_rows_f64(nn_status (*predict)(const double *, double *), const float *x,
                           const float *expected, size_t rows)
{
    for (size_t row = 0; row < rows; row++, x += OFFSET_INPUTS) {
        const double inputs[] = {1e7 + (double)x[0], (double)x[1], (double)x[2], (double)x[3]};
        double y;
        CHECK(!predict(inputs, &y));
        const double error = y + 1e9 - (double)expected[row];
        CHECK(error < 1e-5 && error > -1e-5);
    }
}

static void check_metadata(size_t rows)
{
    check_rows_f64(offset_predict_f64, expected_offset_x, expected_offset_y, rows);
    check_rows_f64(offset_integer_predict_f64, expected_offset_integer_x, expected_offset_integer_y,
                   rows);
    CHECK(!offset_self_test() && !offset_integer_self_test() && !offset_plant_self_test());
    CHECK(!nn_net_set_relative(offset_net(), 1) && !offset_self_test());
    CHECK(nn_net_is_relative(offset_net()));
    CHECK(same_text(offset_input_units[1], nn_net_get_port_unit(offset_net(), 1)));
    CHECK(OFFSET_SAMPLE_PERIOD == nn_net_get_sample_period(offset_net()));
    CHECK(offset_integer_centers_f64[0] > 1e7 - 1 && offset_integer_centers_f64[0] < 1e7 + 1);
}

int main(void)
{
    const size_t rows = COUNT(expected_plant_y);
    check_rows(named_predict, expected_named_x, NAMED_INPUTS, expected_named_y, NAMED_OUTPUTS,
               rows);
    check_rows(named_integer_predict, expected_named_integer_x, NAMED_INPUTS,
               expected_named_integer_y, NAMED_OUTPUTS, rows);
    CHECK(!named_self_test() && !named_integer_self_test() && !plant_self_test());
    check_rows(chain_predict, expected_chain_x, CHAIN_INPUTS, expected_chain_y, 1, rows);
    CHECK(!chain_self_test());
    check_names();
    check_metadata(rows);
    check_dynamic(expected_plant_x, expected_plant_y, rows);
    return 0;
}
