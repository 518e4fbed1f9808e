// The simulated GPU as a C++ object, installed as <warpwise/device.h>. See docs/runtime.md.

#pragma once

#include "device/device.h"
#include "device/launch.h"
#include "device/tuner.h"
#include "ptx/parser.h"
#include "ptx/printer.h"
#include "spec/load.h"
#include "spec/occupancy.h"
