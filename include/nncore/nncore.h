/** @file
 *  All of nncore. base.h states the conventions that every call follows.
 */
#ifndef NNCORE_NNCORE_H
#define NNCORE_NNCORE_H

#include "base.h"
#include "checkpoint.h"
#include "data.h"
#include "dataset.h"
#include "derivatives.h"
#include "dynamic.h"
#include "epochs.h"
#include "export.h"
#include "fann.h"
#include "fit.h"
#include "flash.h"
#include "metadata.h"
#include "model.h"
#include "net.h"
#include "online.h"
#include "predict.h"
#include "quant.h"
#include "recall.h"
#include "rule.h"
#include "static.h"
#include "table.h"
#include "trainer.h"

#endif
