/* The diagnosis of an identified model, as one sentence. */
#include "../../include/nncore/dynamic.h"
#include "../base/bytes.h"

#define MAX_ERROR_RATIO_TO_CONSTANT 0.95f
#define MAX_VALIDATION_ERROR_RATIO 3.0f /* to the training error */
#define NEGLIGIBLE_ERROR_RATIO 0.1f     /* to the error of a constant */

const char *nn_dynamic_get_verdict_text(const nn_dynamic_report *report,
                                        const nn_dynamic_errors *validation)
{
    nn_dynamic_report fit;
    nn_dynamic_errors test;
    if (!report || nni_read_struct(&fit, sizeof fit, report) != NN_OK ||
        nni_read_struct(&test, sizeof test, validation) != NN_OK)
        return NULL;
    if (fit.error > MAX_ERROR_RATIO_TO_CONSTANT * fit.constant_error)
        return "The model simulates no better than a constant guess.";
    if (!validation)
        return fit.members
                   ? "Nets simulate the log better than a linear model. Test on another log."
                   : "The linear model was kept. Test it on another log.";
    if (test.free_run > MAX_ERROR_RATIO_TO_CONSTANT * test.constant)
        return "On the validation log the model simulates no better than a constant guess.";
    if (test.free_run > MAX_VALIDATION_ERROR_RATIO * fit.error &&
        test.free_run > NEGLIGIBLE_ERROR_RATIO * test.constant)
        return "The model does much worse on the validation log than on the training logs.";
    return "The model holds on the validation log.";
}
