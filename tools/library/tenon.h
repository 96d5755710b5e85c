#pragma once

// Tenon as a C++ library. docs/install.md lists the names that are supported. Only the headers that
// this one reaches are installed.

#include "engine/check/audit.h"
#include "engine/formats/model_file.h"
#include "engine/formats/npz.h"
#include "engine/interpreter/interpreter.h"
#include "engine/optimize/optimize.h"
#include "engine/support/error.h"
#include "engine/support/interrupt.h"
#include "kernels/threads.h"
#include "patterns/fuzz/fuzz.h"
#include "patterns/match/partition.h"
#include "patterns/match/pattern_rule.h"
#include "patterns/prove/prove.h"
#include "patterns/yaml/callback_pack.h"
#include "patterns/yaml/library.h"
