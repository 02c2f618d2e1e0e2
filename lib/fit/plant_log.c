/* The records of a plant: their scaling, and the free runs that are cut from them. */
#include "../base/bytes.h"
#include "../base/scalar.h"
#include "plant.h"

#define PLANT_SCALE_ROWS 16384u /* rows that the scales of the differences are measured on */

#define MAX_SKIPPED_RUN_ROWS 64u /* longer runs cross a gap in the outputs instead */

/* Column `index` of the inputs, or of the outputs with `is_output`. */
static nn_port survey_plant_port(const nni_plant_log *log, const nn_record *records, int is_output,
                                 uint32_t index, size_t *sample_count)
{
    const size_t width = is_output ? log->outputs : log->ports_in;
    float origin = 0;
    nn_port port = {0, 1, 0, 0, 0};
    size_t count = 0;
    double sum = 0, squares = 0;
    for (size_t r = 0; r < log->records; r++) {
        const float *values = (is_output ? records[r].y : records[r].x) + index;
        for (size_t t = 0; t < records[r].rows; t++) {
            const float value = values[t * width];
            if (!nni_is_finite(value))
                continue;
            if (count++ == 0)
                origin = port.center = port.min = port.max = port.fill = value;
            const double offset = (double)value - (double)origin;
            sum += offset;
            squares += offset * offset;
            port.min = value < port.min ? value : port.min;
            port.max = value > port.max ? value : port.max;
        }
    }
    *sample_count = count = nni_max(count, 1);
    const double mean = sum / (double)count, half = ((double)port.max - (double)port.min) / 2;
    if (half > 0) { /* the variance itself may not fit in a float */
        const double variance = squares / (double)count - mean * mean;
        const float spread = (float)half * nni_sqrt((float)(variance / half / half));
        port.spread = spread < FLT_MIN ? FLT_MIN : spread;
        port.center = port.fill = (float)((double)origin + mean);
    }
    return port;
}

void nni_plant_survey(nni_plant_log *log, const nn_record *records, size_t count, uint32_t inputs,
                      uint32_t outputs)
{
    log->ports_in = inputs;
    log->outputs = outputs;
    log->records = count;
    log->lead = NNI_PLANT_BURN_IN;
    for (size_t r = 0; r < count; r++) {
        log->rows += records[r].rows;
        log->longest = nni_max(log->longest, records[r].rows);
    }
    size_t sample_count;
    for (uint32_t i = 0; i < inputs; i++) {
        log->ports[i] = survey_plant_port(log, records, 0, i, &sample_count);
        if (log->ports[i].min < log->ports[i].max)
            log->column[log->inputs++] = i;
    }
    for (uint32_t o = 0; o < outputs; o++) {
        log->ports[inputs + o] = survey_plant_port(log, records, 1, o, &sample_count);
        log->sample_weight[o] = nni_sqrt((float)log->rows / (float)sample_count);
        log->missing_count += log->rows - sample_count;
    }
    log->measured_fraction = 1 - (float)log->missing_count / (float)(log->rows * outputs);
}

void nni_plant_differences(const nni_plant_log *log, size_t row, uint32_t order, double *state)
{
    const size_t outputs = log->outputs;
    for (size_t o = 0; o < outputs; o++) {
        double past[NN_DYNAMIC_MAX_ORDER + 1];
        for (size_t k = 0; k <= order; k++)
            past[k] = (double)log->y[(row - k) * outputs + o];
        for (size_t k = 0; k <= order; k++) {
            state[k * outputs + o] = past[0];
            for (size_t j = 0; j + k < order; j++)
                past[j] -= past[j + 1];
        }
    }
}

static void measure_plant_scales(nni_plant_log *log)
{
    const nni_plant_plan plan = {1, 1, 0, PLANT_SCALE_ROWS * (NNI_PLANT_BURN_IN + 1)};
    const uint32_t count = (NN_DYNAMIC_MAX_ORDER + 1) * log->outputs;
    double state[NNI_COUNT(log->scale)];
    float rows = 0;
    for (nni_plant_walk walk = nni_plant_walk_start(log, &plan);
         nni_plant_walk_next(&walk, log, &plan); rows++) {
        nni_plant_differences(log, walk.start, NN_DYNAMIC_MAX_ORDER, state);
        for (uint32_t i = 0; i < count; i++)
            log->scale[i] += (float)(state[i] * state[i]);
    }
    for (uint32_t i = 0; i < count; i++)
        log->scale[i] = i < log->outputs ? 1 : nni_sqrt(log->scale[i] / rows) + 1e-6f;
}

static float standardise_at_port(const nn_port *port, float value)
{
    return (float)(((double)value - (double)port->center) / (double)port->spread);
}

void nni_plant_load(nni_plant_log *log, const nn_record *records)
{
    size_t row = 0;
    for (size_t r = 0; r < log->records; r++) {
        log->first[r] = row;
        for (size_t t = 0; t < records[r].rows; t++, row++) {
            for (uint32_t i = 0; i < log->inputs; i++)
                log->u[row * log->inputs + i] = standardise_at_port(
                    &log->ports[log->column[i]], records[r].x[t * log->ports_in + log->column[i]]);
            for (uint32_t o = 0; o < log->outputs; o++)
                log->y[row * log->outputs + o] = standardise_at_port(
                    &log->ports[log->ports_in + o], records[r].y[t * log->outputs + o]);
        }
    }
    log->first[log->records] = row;
    if (log->sample_status)
        nni_plant_interpolate_outputs(log);
    measure_plant_scales(log);
}

/* The next run of the plan before it is thinned. A record's first run is cut short by the offset.
 */
static int next_planned_run(nni_plant_walk *walk, const nni_plant_log *log,
                            const nni_plant_plan *plan)
{
    size_t shift = 0;
    if (walk->next >= log->first[walk->record]) {
        if (walk->record == log->records)
            return 0;
        walk->first = log->first[walk->record++];
        const size_t last = log->first[walk->record] - walk->first - 1;
        walk->next = walk->first + nni_min(log->lead, last);
        shift = plan->offset;
    }
    walk->start = walk->next;
    walk->end = nni_min(walk->start + plan->horizon - shift, log->first[walk->record]);
    walk->next += plan->pitch - shift;
    return 1;
}

static int has_known_start(const nni_plant_walk *walk, const nni_plant_log *log)
{
    return nni_plant_are_outputs_known(log, walk->start - NNI_PLANT_BURN_IN, walk->start + 1);
}

static int next_eligible_run(nni_plant_walk *walk, const nni_plant_log *log,
                             const nni_plant_plan *plan)
{
    while (next_planned_run(walk, log, plan))
        if (!walk->needs_known_start || has_known_start(walk, log))
            return 1;
    return 0;
}

/* The error of a short run depends on its initial state, so it needs known outputs before it,
 * unless that leaves too few runs. */
static int can_require_known_starts(const nni_plant_log *log, const nni_plant_plan *plan)
{
    if (!log->sample_status || plan->horizon > MAX_SKIPPED_RUN_ROWS)
        return 0;
    size_t run_count = 0, known_count = 0;
    for (nni_plant_walk walk = {0}; next_planned_run(&walk, log, plan); run_count++)
        known_count += (size_t)has_known_start(&walk, log);
    return 4 * known_count >= run_count && known_count * plan->horizon >= MAX_SKIPPED_RUN_ROWS;
}

nni_plant_walk nni_plant_walk_start(const nni_plant_log *log, const nni_plant_plan *plan)
{
    const nni_plant_walk fresh = {.share = 1,
                                  .needs_known_start = can_require_known_starts(log, plan)};
    nni_plant_walk walk = fresh;
    double rows = 0, runs = 0;
    for (; next_eligible_run(&walk, log, plan); runs++)
        rows += (double)(walk.end - walk.start + NNI_PLANT_BURN_IN);
    walk = fresh;
    if (rows > (double)plan->budget && runs > 2) {
        const double share = (double)plan->budget / rows;
        walk.share = share * runs < 2 ? 2 / runs : share;
        walk.credit = (double)plan->offset / (double)plan->pitch;
    }
    return walk;
}

int nni_plant_walk_next(nni_plant_walk *walk, const nni_plant_log *log, const nni_plant_plan *plan)
{
    while (next_eligible_run(walk, log, plan)) {
        walk->credit += walk->share;
        if (walk->credit >= 1) {
            walk->credit -= 1;
            return 1;
        }
    }
    return 0;
}
