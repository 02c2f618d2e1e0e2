/* The names of the enumerations of fit.h. */
#include "../../include/nncore/fit.h"
#include "../base/bytes.h"

const char *nn_fit_task_name(uint32_t task)
{
    static const char *const names[] = {"infer", "regress", "classify", "unsupervised"};
    return task < NNI_COUNT(names) ? names[task] : NULL;
}

const char *nn_fit_method_name(uint32_t method)
{
    static const char *const names[] = {"automatic", "simplest", "grow", "prune"};
    return method < NNI_COUNT(names) ? names[method] : NULL;
}

const char *nn_fit_verdict_name(uint32_t verdict)
{
    static const char *const names[] = {"unjudged",  "sound", "overfits",
                                        "underfits", "noise", "autocorrelated"};
    return verdict < NNI_COUNT(names) ? names[verdict] : NULL;
}

const char *nn_fit_stop_name(uint32_t stop)
{
    static const char *const names[] = {"none",   "goal",     "patience", "converged",
                                        "epochs", "callback", "diverged"};
    return stop < NNI_COUNT(names) ? names[stop] : NULL;
}

const char *nn_fit_basis_name(uint32_t basis)
{
    static const char *const names[] = {"training", "validation", "held_out"};
    return basis < NNI_COUNT(names) ? names[basis] : NULL;
}
