/* report.h: a diagnosis of this machine, for a person and as JSON. */
#pragma once

#include "app/doctor/doctor.h"
#include "app/report/screen.h"
#include "base/json/writer.h"

void diagnosis_show(struct screen *screen, const struct diagnosis *diagnosis);
void diagnosis_write(struct json_writer *w, const struct diagnosis *diagnosis);
