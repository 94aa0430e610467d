#include "bench.h"
const Row pace_rows[] = { {} };
