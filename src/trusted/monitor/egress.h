/* GOING: use trusted/launch/egress.h, and pass the sandbox */
#include "trusted/launch/egress.h"
#define egress_start(egress, network, setup, err)                                                  \
    egress_start(egress, &process->sandbox, setup, err)
