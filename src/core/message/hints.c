#include "core/message/hints.h"

SHAPE(script_output, FIELD(script_output, complaints), FIELD(script_output, all));
SHAPE(script_clues, FIELD_ARRAY(script_clues, has), FIELD(script_clues, python_module),
      FIELD_ARRAY(script_clues, node_packages));
SHAPE(mention_query, FIELD(mention_query, text), FIELD(mention_query, is_path));
SHAPE(mention, FIELD(mention, found));
